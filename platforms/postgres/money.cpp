// The server's `/` rounds at a scale of its own choosing, and a second rounding could differ from one. div() and mod()
// are exact.
#include "money.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/plan/decimal_division.h"
#include "dalang/plan/effects.h"

namespace dalang::postgres {
namespace {

/// A form that rounds `{n} / {d}` to a whole number.
std::string whole_quotient(Rounding rounding) {
  std::string half_up = "div(2 * {n} + sign({n}) * abs({d}), 2 * {d})";
  const std::string rest = "sign(mod({n}, {d}) * {d})";
  switch (rounding) {
    case Rounding::HalfUp:
      return half_up;
    case Rounding::HalfEven:
      // The test holds for a tie next to an even number on the side of zero.
      return half_up + " - CASE WHEN 2 * abs(mod({n}, 2 * {d})) = abs({d}) THEN sign({n} * {d}) ELSE 0 END";
    case Rounding::Up:
      return "div({n}, {d}) + " + rest;
    case Rounding::Floor:
      return "div({n}, {d}) + least(" + rest + ", 0)";
    case Rounding::Ceiling:
      return "div({n}, {d}) + greatest(" + rest + ", 0)";
    case Rounding::Down:
      break;
  }
  return "div({n}, {d})";
}

Sql divide(const CallSite& call) {
  const auto* name = call.args[3]->constant<std::string>();
  const auto rounding = name != nullptr ? rounding_from_name(*name) : std::nullopt;
  // The forms repeat their operands.
  if (!rounding || std::ranges::any_of(call.args, [](const ExprPtr& arg) { return is_volatile(*arg); })) return {};
  const int scale = call.type.scale();
  const std::string whole =
      fmt::format(fmt::runtime(whole_quotient(*rounding)), fmt::arg("n", fmt::format("({{0}} * 1e{})", scale)),
                  fmt::arg("d", "{1}::numeric"));
  return fmt::format("(({0}) * 1e-{1})::numeric(38,{1})", whole, scale);
}

}  // namespace

FunctionRule decimal_division_rule() { return {"decimal_div", std::vector(4, TypeSet::any()), divide}; }

}  // namespace dalang::postgres
