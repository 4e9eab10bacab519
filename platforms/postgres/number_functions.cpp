// The functions of numbers that the server computes exactly as DuckDB does. Powers, logarithms and trigonometry are
// absent: their last digit depends on the C library of the machine that computes them.
#include <fmt/format.h>

#include "rules.h"

namespace dalang::postgres {
namespace {

constexpr TypeSet kHuge{TypeId::Int128};
constexpr TypeSet kWhole = kIntegers | kOtherIntegers | kHuge;

/// A numeric has no limit of its own, and checking one costs as much as the arithmetic. The plan takes the widest types
/// for safe, but DuckDB checks them too. The largest HUGEINTs have a digit more, and the stage declines on those.
RuleForm checked(std::string form, const Source& source) {
  return [form = std::move(form), &source](const CallSite& call) -> Sql {
    if (call.type == TypeId::Int128) {
      return source.allows(feature::kWideDecimals) ? Sql(form + "::numeric(38,0)") : std::nullopt;
    }
    if (!call.can_raise && call.type.width() < Type::kMaxDecimalWidth) return form;
    return fmt::format("{}::numeric({},{})", form, call.type.width(), call.type.scale());
  };
}

/// Dividing by zero gives NULL.
std::string divisor(const CallSite& call) {
  const auto* constant = call.args[1]->constant<Int128>();
  return constant != nullptr && *constant != 0 ? "{1}" : "nullif({1}, 0)";
}

Sql integer_quotient(const CallSite& call) { return "({0}::{type} / " + divisor(call) + ")"; }

/// The least integer's remainder by -1 is an overflow. The server raises that only for the quotient.
Sql integer_remainder(const CallSite& call) {
  return call.can_raise ? "({0} - " + *integer_quotient(call) + " * {1})" : "({0} % " + divisor(call) + ")";
}

/// A count beyond the type's width gives 0.
Sql shifted_right(const CallSite& call) {
  return fmt::format(
      "(CASE WHEN {{1}} NOT BETWEEN 0 AND {} THEN {{0}} * 0 ELSE {{0}}::int8 >> {{1}}::int4 END)::{{type}}",
      call.type.fixed_bytes() * 8 - 1);
}

/// Dividing by zero gives an infinity or NaN. atan2 tells the sign of the zero.
Sql float_quotient(const CallSite& call) {
  const auto* constant = call.args[1]->constant<double>();
  if (constant != nullptr && *constant != 0) return "({0} / {1})";
  return "coalesce({0} / nullif({1}, 0::{type}), {0} * 'Infinity'::float8 * atan2({1}, -1))::{type}";
}

/// DuckDB scales by a power of ten, drops the fraction and scales back, all in doubles.
RuleForm float_places(std::string (*whole)(const std::string&)) {
  return [whole](const CallSite& call) -> Sql {
    const auto* places = call.args[1]->constant<Int128>();
    if (places == nullptr || *places < -kExactPowers || *places > kExactPowers) return std::nullopt;
    const std::string unit = fmt::format("1e{}::float8", *places < 0 ? -*places : *places);
    if (*places >= 0) return "(" + whole("({0} * " + unit + ")") + " / " + unit + ")::{type}";
    return "(CASE WHEN abs({0}) >= 'Infinity' THEN " + std::string(call.function == "round" ? "0" : "{0}") + " ELSE " +
           whole("({0} / " + unit + ")") + " * " + unit + " END)::{type}";
  };
}

std::string truncated_double(const std::string& operand) { return "trunc(" + operand + ")"; }

/// DuckDB does not notice when rounding an integer to tens and above overflows it.
RuleForm exact_places(const Source& source) {
  return [&source](const CallSite& call) -> Sql {
    const auto* places = call.args[1]->constant<Int128>();
    if (places == nullptr || *places < -Type::kMaxDecimalWidth || *places > kMostCount) return std::nullopt;
    const Type& type = call.args[0]->type;
    if (*places >= type.scale()) return "{0}";
    // With all of a decimal's digits gone, DuckDB gives 0, even for NULL.
    if (type.id() == TypeId::Decimal && *places < 0 && -*places >= type.width() - type.scale()) return std::nullopt;
    std::string rounded = call.function + "({0}::numeric, {1}::int4)";
    if (call.type.id() == TypeId::Decimal) return rounded;
    return decline_if(source, feature::kRareArguments, fmt::format("abs({}) > {}", rounded, range_of(call.type).max),
                      rounded + "::{type}");
  };
}

Rules exact_arithmetic(const Source& source) {
  return {
      {"+", {kIntegers, kIntegers}, "({0}::{type} + {1})"},
      {"-", {kIntegers, kIntegers}, "({0}::{type} - {1})"},
      {"*", {kIntegers, kIntegers}, "({0}::{type} * {1})"},
      {"//", {kIntegers, kIntegers}, integer_quotient},
      {"%", {kIntegers, kIntegers}, integer_remainder},
      {"&", {kIntegers, kIntegers}, "({0}::{type} & {1}::{type})"},
      {"|", {kIntegers, kIntegers}, "({0}::{type} | {1}::{type})"},
      {"xor", {kIntegers, kIntegers}, "({0}::{type} # {1}::{type})"},
      {"~", {kIntegers}, "(~ {0})"},
      {">>", {kIntegers, kIntegers}, shifted_right},
      {"+", {kNumerics, kNumerics}, checked("({0} + {1})", source)},
      {"-", {kNumerics, kNumerics}, checked("({0} - {1})", source)},
      {"*", {kNumerics, kNumerics}, checked("({0} * {1})", source)},
      {"//", {kHuge, kHuge}, checked("div({0}, nullif({1}, 0))", source)},
      {"%", {kNumerics, kNumerics}, "mod({0}, nullif({1}, 0))"},
      {"negate", {kHuge}, checked("(- {0})", source)},
      {"abs", {kHuge}, checked("abs({0})", source)},
      {"negate", {kIntegers | kDecimal | kFloats}, "(- {0}::{type})"},
      {"abs", {kIntegers | kDecimal | kFloats}, "abs({0}::{type})"},
      {"sign", {kWhole | kFloats}, "sign({0})::int2"},
      {"floor", {kDecimal | kFloats}, "floor({0})::{type}"},
      {"ceil", {kDecimal | kFloats}, "ceil({0})::{type}"},
      {"trunc", {kDecimal | kFloats}, "trunc({0})::{type}"},
      {"trunc", {kWhole}, "{0}"},
      {"trunc", {kIntegers | kDecimal, kIntegers}, exact_places(source)},
      {"round", {kDecimal}, "round({0})"},
      {"round", {kFloats}, rounded_double("{0}::float8") + "::{type}"},
      {"round", {kWhole}, "{0}"},
      {"round", {kIntegers | kDecimal, kIntegers}, exact_places(source)},
      {"sqrt", {kDouble}, "sqrt({0})"},
      // The server's NaN equals itself and is above infinity.
      {"isnan", {kFloats}, "({0} = 'NaN')"},
      {"isinf", {kFloats}, "(abs({0}) = 'Infinity')"},
      {"isfinite", {kFloats}, "(abs({0}) < 'Infinity')"},
      {"random", {}, "random()"},
      {"greatest", {kSortable | kBoolean | kUuid | kBlob}, "greatest({*})", true},
      {"least", {kSortable | kBoolean | kUuid | kBlob}, "least({*})", true},
  };
}

Rules float_arithmetic() {
  return {
      {"+", {kFloats, kFloats}, "({0} + {1})"},
      {"-", {kFloats, kFloats}, "({0} - {1})"},
      {"*", {kFloats, kFloats}, "({0} * {1})"},
      {"/", {kFloats, kFloats}, float_quotient},
      {"//", {kFloats, kFloats}, "({0} / nullif({1}, 0::{type}))"},
      {"round", {kFloats, kIntegers}, float_places(rounded_double)},
      {"trunc", {kFloats, kIntegers}, float_places(truncated_double)},
      {"degrees", {kDouble}, "({0} * (180 / pi()))"},
      {"radians", {kDouble}, "({0} * (pi() / 180))"},
  };
}

}  // namespace

Rules number_rules(const Source& source) {
  Rules rules = exact_arithmetic(source);
  if (source.allows(feature::kFloatArithmetic)) add(rules, float_arithmetic());
  return rules;
}

}  // namespace dalang::postgres
