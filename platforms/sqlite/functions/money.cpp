#include "money.h"

#include <fmt/format.h>

#include "dalang/plan/decimal_division.h"

namespace dalang::sqlite {
namespace {

/// (dividend, its scale, divisor, its scale, the result's type, a Rounding)
void divide(const Invocation& call) {
  const auto operand = [&](int arg) { return ScaledNumber{call.number(arg), static_cast<int>(call.integer(arg + 1))}; };
  const Type type = call.type(4);
  call.give_number(divide_decimals(operand(0), operand(2), type.scale(), static_cast<Rounding>(call.integer(5))), type);
}

Sql write_division(const CallSite& call) {
  const auto* name = call.args[3]->constant<std::string>();
  const auto rounding = name != nullptr ? rounding_from_name(*name) : std::nullopt;
  if (!rounding) return {};
  return fmt::format("dl_decimal_div({{0}}, {}, {{1}}, {}, {}, {})", call.args[0]->type.scale(),
                     call.args[1]->type.scale(), type_code(call.type), static_cast<int>(*rounding));
}

}  // namespace

void register_money(const Registrar& registrar) { registrar.scalar<divide>("dl_decimal_div", 6); }

FunctionRule decimal_division_rule() { return {"decimal_div", std::vector(4, TypeSet::any()), write_division}; }

}  // namespace dalang::sqlite
