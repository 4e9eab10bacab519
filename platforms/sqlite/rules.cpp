#include "rules.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/text.h"
#include "representation.h"

namespace dalang::sqlite {
namespace {

using Writer = std::function<Sql(const CallSite&)>;

constexpr TypeSet kAny = TypeSet::any();
constexpr TypeSet kInteger = {TypeId::Int8,  TypeId::Int16,  TypeId::Int32,  TypeId::Int64, TypeId::Int128,
                              TypeId::UInt8, TypeId::UInt16, TypeId::UInt32, TypeId::UInt64};
constexpr TypeSet kDecimal = {TypeId::Decimal};
constexpr TypeSet kExact = kInteger | kDecimal;
constexpr TypeSet kCount = {TypeId::Int32, TypeId::Int64};
constexpr TypeSet kDays = {TypeId::Int32};
constexpr TypeSet kDouble = {TypeId::Double};
constexpr TypeSet kBoolean = {TypeId::Boolean};
constexpr TypeSet kText = {TypeId::Text};
constexpr TypeSet kDate = {TypeId::Date};
constexpr TypeSet kTimestamp = {TypeId::Timestamp};
constexpr TypeSet kInstant = kDate | kTimestamp;
constexpr TypeSet kInterval = {TypeId::Interval};

constexpr int64_t kMaxCount = std::numeric_limits<int32_t>::max();

std::string placeholder(size_t arg) { return fmt::format("{{{}}}", arg); }

/// Whether the argument, if the call has it, is a constant from `least` up. The engines differ on other values.
bool is_count(const CallSite& call, size_t arg, int64_t least) {
  if (arg >= call.args.size()) return true;
  const auto* number = call.args[arg]->constant<Int128>();
  return number != nullptr && *number >= least && *number <= kMaxCount;
}

Writer with_count(size_t arg, int64_t least, const char* form) {
  return [=](const CallSite& call) { return is_count(call, arg, least) ? Sql(form) : Sql(); };
}

std::string converted(const std::string& operand, const Type& from, const Type& to) {
  return from == to ? operand : cast_call(operand, from, to);
}

// Exact numbers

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

Sql floor_or_ceil(const CallSite& call) {
  return fmt::format("dl_{}({{0}}, {}, {})", call.function, call.args[0]->type.scale(), type_code(call.type));
}

/// The result's type has the scale that was asked for, and a cast rounds the same way.
Sql round_decimal(const CallSite& call) {
  return is_count(call, 1, 0) ? Sql(converted("{0}", call.args[0]->type, call.type)) : Sql();
}

/// SQLite's max() and min() give NULL if any argument is, so a NULL is replaced by another argument.
Writer extreme(const char* function) {
  return [=](const CallSite& call) -> Sql {
    if (std::ranges::any_of(call.args, [&](const ExprPtr& arg) { return arg->type != call.type; })) return {};
    if (call.args.size() == 1) return "{0}";
    std::vector<std::string> parts;
    for (size_t arg = 0; arg < call.args.size(); ++arg) parts.push_back("coalesce(" + placeholder(arg) + ", {*})");
    return fmt::format("{}({})", function, join(parts, ", "));
  };
}

// Text

Sql substring(const CallSite& call) {
  if (!is_count(call, 1, 1) || !is_count(call, 2, 0)) return {};
  return fmt::format("dl_substring({{0}}, {{1}}, {})", call.args.size() > 2 ? "{2}" : std::to_string(kMaxCount));
}

Sql concat(const CallSite& call) {
  std::vector<std::string> parts;
  for (size_t arg = 0; arg < call.args.size(); ++arg) parts.push_back("coalesce(" + placeholder(arg) + ", '')");
  return "(" + join(parts, " || ") + ")";
}

// Dates

std::string instant_arg(const CallSite& call, size_t arg, TypeId as) {
  return converted(placeholder(arg), call.args[arg]->type, as);
}

Writer shift(const char* helper, size_t instant) {
  return [=](const CallSite& call) -> Sql {
    if (call.type != TypeId::Timestamp) return {};
    return fmt::format("{}({}, {})", helper, instant_arg(call, instant, TypeId::Timestamp), placeholder(1 - instant));
  };
}

Sql date_part(const CallSite& call) {
  return fmt::format("dl_{}({})", call.function, instant_arg(call, 0, TypeId::Date));
}

Sql date_trunc(const CallSite& call) {
  struct Period {
    std::string_view unit;
    std::string_view measure;
    int length;
  };
  constexpr auto kPeriods = std::to_array<Period>({
      {"year", "months", 12},
      {"quarter", "months", 3},
      {"month", "months", 1},
      {"week", "seconds", 7 * 86'400},
      {"day", "seconds", 86'400},
      {"hour", "seconds", 3600},
      {"minute", "seconds", 60},
      {"second", "seconds", 1},
  });
  const auto* unit = call.args[0]->constant<std::string>();
  if (unit == nullptr || !kInstant.contains(call.type)) return {};
  const auto* period = std::ranges::find(kPeriods, to_lower(*unit), &Period::unit);
  if (period == kPeriods.end()) return {};
  const std::string start =
      fmt::format("dl_truncate_{}({}, {})", period->measure, instant_arg(call, 1, TypeId::Timestamp), period->length);
  return converted(start, TypeId::Timestamp, call.type);
}

// Aggregates

Sql exact_sum(const CallSite& call) {
  const std::string sum = "dl_sum{[}{0}{]}";
  const int scale = call.args[0]->type.scale();
  if (!call.type.is_exact_number() || call.type.scale() != scale) return {};
  return form_of(call.type) == Form::Wide ? sum
                                          : cast_call(sum, Type::decimal(Type::kMaxDecimalWidth, scale), call.type);
}

Sql exact_average(const CallSite& call) {
  if (call.type != TypeId::Double) return {};
  return "dl_average(dl_sum{[}{0}{]}, count{[}{0}{]}, " + std::to_string(type_code(call.args[0]->type)) + ")";
}

Sql string_agg(const CallSite& call) {
  return call.args[1]->constant<std::string>() != nullptr ? Sql("dl_join(dl_list{[}{0}{]}, {1})") : Sql();
}

}  // namespace

std::string cast_call(const std::string& operand, const Type& from, const Type& to, bool null_on_failure) {
  return fmt::format("dl_{}cast({}, {}, {})", null_on_failure ? "try_" : "", operand, type_code(from), type_code(to));
}

std::string scaled_up(const std::string& operand, int digits) {
  return digits == 0 ? operand : fmt::format("({} * {})", operand, power_of_ten(digits));
}

std::vector<FunctionRule> function_rules() {
  return {
      {"+", {kExact, kExact}, aligned("+", "dl_add")},
      {"-", {kExact, kExact}, aligned("-", "dl_subtract")},
      {"*", {kExact, kExact}, multiply},
      {"//", {kInteger, kInteger}, aligned("/", "dl_quotient")},
      {"%", {kExact, kExact}, aligned("%", "dl_remainder")},
      {"negate", {kExact}, negate},
      {"abs", {kExact}, absolute},
      {"floor", {kDecimal}, floor_or_ceil},
      {"ceil", {kDecimal}, floor_or_ceil},
      {"round", {kDecimal}, round_decimal},
      {"round", {kDecimal, kCount}, round_decimal},
      {"greatest", {kExact | kInstant}, extreme("max"), true},
      {"least", {kExact | kInstant}, extreme("min"), true},

      {"+", {kDouble, kDouble}, "dl_add_real({0}, {1})"},
      {"-", {kDouble, kDouble}, "dl_subtract_real({0}, {1})"},
      {"*", {kDouble, kDouble}, "dl_multiply_real({0}, {1})"},
      {"/", {kDouble, kDouble}, "dl_divide_real({0}, {1})"},
      {"negate", {kDouble}, "dl_negate_real({0})"},
      {"abs", {kDouble}, "dl_abs_real({0})"},
      {"floor", {kDouble}, "dl_floor_real({0})"},
      {"ceil", {kDouble}, "dl_ceil_real({0})"},
      {"round", {kDouble}, "dl_round_real({0}, 0)"},
      {"round", {kDouble, kCount}, with_count(1, 0, "dl_round_real({0}, {1})")},
      {"isnan", {kDouble}, "({0} = 'NaN')"},

      {"like", {kText, kText}, "dl_like({0}, {1})"},
      {"starts_with", {kText, kText}, "dl_starts_with({0}, {1})"},
      {"ends_with", {kText, kText}, "dl_ends_with({0}, {1})"},
      {"contains", {kText, kText}, "dl_contains({0}, {1})"},
      {"length", {kText}, "dl_length({0})"},
      {"substring", {kText, kCount}, substring},
      {"substring", {kText, kCount, kCount}, substring},
      {"left", {kText, kCount}, with_count(1, -kMaxCount, "dl_left({0}, {1})")},
      {"right", {kText, kCount}, with_count(1, -kMaxCount, "dl_right({0}, {1})")},
      {"instr", {kText, kText}, "dl_position({0}, {1})"},
      {"replace", {kText, kText, kText}, "dl_replace({0}, {1}, {2})"},
      {"||", {kText, kText}, "({0} || {1})"},
      {"concat", {kText}, concat, true},

      {"+", {kDate, kDays}, "dl_add_days({0}, {1})"},
      {"+", {kDays, kDate}, "dl_add_days({1}, {0})"},
      {"-", {kDate, kDays}, "dl_add_days({0}, 0 - {1})"},
      {"-", {kDate, kDate}, "({0} - {1})"},
      {"+", {kInstant, kInterval}, shift("dl_add_interval", 0)},
      {"+", {kInterval, kInstant}, shift("dl_add_interval", 1)},
      {"-", {kInstant, kInterval}, shift("dl_subtract_interval", 0)},
      {"year", {kInstant}, date_part},
      {"quarter", {kInstant}, date_part},
      {"month", {kInstant}, date_part},
      {"day", {kInstant}, date_part},
      {"dayofweek", {kInstant}, date_part},
      {"dayofyear", {kInstant}, date_part},
      {"week", {kInstant}, date_part},
      {"hour", {kTimestamp}, "dl_hour({0})"},
      {"minute", {kTimestamp}, "dl_minute({0})"},
      {"second", {kTimestamp}, "dl_second({0})"},
      {"date_trunc", {kText, kInstant}, date_trunc},
  };
}

std::vector<FunctionRule> aggregate_rules() {
  return {
      {"count", {}, "count{[}*{]}"},
      {"count", {kAny}, "count{[}{0}{]}"},
      {"sum", {kExact | kBoolean}, exact_sum},
      {"sum", {kDouble}, "dl_sum_real{[}{0}{]}"},
      {"avg", {kExact}, exact_average},
      {"avg", {kDouble}, "dl_divide_real(dl_sum_real{[}{0}{]}, count{[}{0}{]})"},
      {"min", {kAny}, "min{[}{<0}{]}"},
      {"max", {kAny}, "max{[}{<0}{]}"},
      {"bool_and", {kBoolean}, "min{[}{0}{]}"},
      {"bool_or", {kBoolean}, "max{[}{0}{]}"},
      {"string_agg", {kText, kText}, string_agg},

      {"row_number", {}, "row_number{[}{]}"},
      {"rank", {}, "rank{[}{]}"},
      {"dense_rank", {}, "dense_rank{[}{]}"},
      {"percent_rank", {}, "percent_rank{[}{]}"},
      {"cume_dist", {}, "cume_dist{[}{]}"},
      {"ntile", {kCount}, with_count(0, 1, "ntile{[}{0}{]}")},
      {"lag", {kAny}, with_count(1, 0, "lag{[}{*}{]}"), true},
      {"lead", {kAny}, with_count(1, 0, "lead{[}{*}{]}"), true},
      {"first_value", {kAny}, "first_value{[}{0}{]}"},
      {"last_value", {kAny}, "last_value{[}{0}{]}"},
      {"nth_value", {kAny, kCount}, with_count(1, 1, "nth_value{[}{0}, {1}{]}")},
  };
}

}  // namespace dalang::sqlite
