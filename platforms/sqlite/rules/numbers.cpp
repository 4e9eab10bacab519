#include <fmt/format.h>

#include <algorithm>

#include "../representation.h"
#include "rules.h"

namespace dalang::sqlite {
namespace {

constexpr TypeSet kReal = {TypeId::Float, TypeId::Double};
/// Those whose bits are SQLite's, with more copies of the sign.
constexpr TypeSet kSigned = {TypeId::Int8, TypeId::Int16, TypeId::Int32, TypeId::Int64};

/// Whether SQLite's own 64-bit operator gives the exact result.
bool is_native(const CallSite& call) {
  const auto is_narrow = [](const ExprPtr& arg) { return form_of(arg->type) == Form::Integer; };
  return !call.can_raise && form_of(call.type) == Form::Integer && std::ranges::all_of(call.args, is_narrow);
}

std::string binary(const CallSite& call, const char* native, const char* helper, const std::string& left,
                   const std::string& right) {
  if (is_native(call)) return fmt::format("({} {} {})", left, native, right);
  return fmt::format("{}({}, {}, {})", helper, left, right, type_code(call.type));
}

/// An argument at the result's scale.
Sql aligned_arg(const CallSite& call, size_t arg) {
  const Type& type = call.args[arg]->type;
  const int digits = call.type.scale() - type.scale();
  if (digits < 0) return {};
  if (digits == 0 || is_native(call)) return scaled_up(placeholder(arg), digits);
  return cast_call(placeholder(arg), type, Type::decimal(Type::kMaxDecimalWidth, call.type.scale()));
}

Writer aligned(const char* native, const char* helper) {
  return [=](const CallSite& call) -> Sql {
    const Sql left = aligned_arg(call, 0);
    const Sql right = aligned_arg(call, 1);
    if (!call.type.is_exact_number() || !left || !right) return {};
    return binary(call, native, helper, *left, *right);
  };
}

Sql multiply(const CallSite& call) {
  if (!call.type.is_exact_number() || call.args[0]->type.scale() + call.args[1]->type.scale() != call.type.scale())
    return {};
  return binary(call, "*", "dl_multiply", "{0}", "{1}");
}

Sql negate(const CallSite& call) {
  // DuckDB wraps unsigned numbers around.
  return range_of(call.type).min < 0 ? Sql(binary(call, "-", "dl_subtract", "0", "{0}")) : Sql();
}

Sql absolute(const CallSite& call) { return fmt::format("dl_abs({{0}}, {})", type_code(call.type)); }

Sql whole(const CallSite& call) {
  return fmt::format("dl_{}({{0}}, {}, {})", call.function, call.args[0]->type.scale(), type_code(call.type));
}

Sql round_exact(const CallSite& call) {
  const Type& type = call.args[0]->type;
  // The result's type has the scale that was asked for, and a cast rounds the same way.
  if (is_count(call, 1, 0)) return cast_call("{0}", type, call.type);
  if (type.is_integer() && (!kSigned.contains(type) || call.type != type)) return {};
  // With all of the number's digits gone, DuckDB has other rules.
  const auto digits = static_cast<int>(decimal_text(range_of(type).max, 0).size()) - type.scale();
  if (!is_count(call, 1, 1 - digits)) return {};
  return fmt::format("dl_round_tens({{0}}, {}, 0 - {{1}}, {})", type.scale(), type_code(call.type));
}

/// A double holds the exact result of these operations on floats closely enough that rounding it again is exact.
Writer real(const char* form) {
  return [=](const CallSite& call) { return call.type == TypeId::Float ? fmt::format("dl_float({})", form) : form; };
}

Sql extreme(const CallSite& call) {
  const auto is_alike = [&](const ExprPtr& arg) { return arg->type == call.type; };
  if (form_of(call.type) == Form::Interval || !std::ranges::all_of(call.args, is_alike)) return {};
  // For floats alone, DuckDB drops the sign of zero.
  return call.type == TypeId::Float ? "dl_add_real(" + namesake(call).value_or("") + ", 0.0)" : namesake(call);
}

}  // namespace

std::vector<FunctionRule> number_rules() {
  return {
      {"+", {kExact, kExact}, aligned("+", "dl_add")},
      {"-", {kExact, kExact}, aligned("-", "dl_subtract")},
      {"*", {kExact, kExact}, multiply},
      {"//", {kInteger, kInteger}, aligned("/", "dl_quotient")},
      {"%", {kExact, kExact}, aligned("%", "dl_remainder")},
      {"negate", {kExact}, negate},
      {"abs", {kExact}, absolute},
      {"floor", {kExact}, whole},
      {"ceil", {kExact}, whole},
      {"trunc", {kExact}, whole},
      {"round", {kExact}, round_exact},
      {"round", {kExact, kCount}, round_exact},
      {"sign", {kExact}, namesake},
      {"&", {kSigned, kSigned}, "({0} & {1})"},
      {"|", {kSigned, kSigned}, "({0} | {1})"},
      {"~", {kSigned}, "(~{0})"},
      {"xor", {kSigned, kSigned}, namesake},
      {"greatest", {kAny}, extreme, true},
      {"least", {kAny}, extreme, true},

      {"+", {kReal, kReal}, real("dl_add_real({0}, {1})")},
      {"-", {kReal, kReal}, real("dl_subtract_real({0}, {1})")},
      {"*", {kReal, kReal}, real("dl_multiply_real({0}, {1})")},
      {"/", {kReal, kReal}, real("dl_divide_real({0}, {1})")},
      {"//", {kReal, kReal}, real("dl_quotient_real({0}, {1})")},
      {"%", {kReal, kReal}, "dl_remainder_real({0}, {1})"},
      {"negate", {kReal}, "dl_negate_real({0})"},
      {"abs", {kReal}, "dl_abs_real({0})"},
      {"floor", {kReal}, "dl_floor_real({0})"},
      {"ceil", {kReal}, "dl_ceil_real({0})"},
      {"trunc", {kReal}, "dl_trunc_real({0})"},
      {"round", {kReal}, "dl_round_real({0}, 0)"},
      {"round", {kReal, kCount}, real("dl_round_real({0}, {1})")},
      {"sign", {kReal}, "dl_sign_real({0})"},
      {"isnan", {kReal}, "({0} = 'NaN')"},
      {"isinf", {kReal}, namesake},
      {"isfinite", {kReal}, namesake},

      {"pow", {kDouble, kDouble}, "dl_power({0}, {1})"},
      {"power", {kDouble, kDouble}, "dl_power({0}, {1})"},
      {"**", {kDouble, kDouble}, "dl_power({0}, {1})"},
      {"^", {kDouble, kDouble}, "dl_power({0}, {1})"},
      {"log", {kDouble}, "dl_log10({0})"},
      {"log", {kDouble, kDouble}, namesake},
      {"atan2", {kDouble, kDouble}, namesake},
      {"sqrt", {kDouble}, namesake},
      {"cbrt", {kDouble}, namesake},
      {"exp", {kDouble}, namesake},
      {"ln", {kDouble}, namesake},
      {"log10", {kDouble}, namesake},
      {"log2", {kDouble}, namesake},
      {"sin", {kDouble}, namesake},
      {"cos", {kDouble}, namesake},
      {"tan", {kDouble}, namesake},
      {"asin", {kDouble}, namesake},
      {"acos", {kDouble}, namesake},
      {"atan", {kDouble}, namesake},
      {"degrees", {kDouble}, namesake},
      {"radians", {kDouble}, namesake},
      {"pi", {}, "dl_acos(-1)"},
      {"random", {}, namesake},
  };
}

}  // namespace dalang::sqlite
