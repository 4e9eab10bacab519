// The casts that Spark can do exactly as DuckDB does. Those of text are in text_casts.cpp.
#include <fmt/format.h>

#include <algorithm>

#include "dalang/plan/effects.h"
#include "dalang/text.h"
#include "rules.h"

namespace dalang::spark {
namespace {

// So many digits always fit a float and a double.
constexpr int kFloatDigits = 7;
constexpr int kDoubleDigits = 15;
/// Forms that repeat their operand multiply in size with each level of nesting.
constexpr size_t kLongestOperand = size_t{1} << 20;

bool is_try(const Expr& cast) { return cast.as<Cast>()->null_on_failure; }

/// `value`, unless `misfit` is true.
std::string unless_misfit(const Expr& cast, const std::string& misfit, const std::string& value) {
  if (is_try(cast)) return fmt::format("IF({}, NULL, {})", misfit, value);
  return fail_if(misfit, "cannot cast a value that is out of range for " + cast.type.sql(), value);
}

/// Spark rounds to a decimal as DuckDB does, but cuts to an integer.
std::string exact_to_exact(const Expr& cast, const std::string& operand) {
  const Type& from = cast.args[0]->type;
  const Type& to = cast.type;
  const std::string value = from.scale() > 0 && to.is_integer() ? "round(" + operand + ")" : operand;
  return step_can_raise(*make_cast(cast.args[0], to)) || is_try(cast) ? in_range(value, to, is_try(cast))
                                                                      : cast_as(value, to);
}

/// DuckDB converts a negative 128-bit integer by way of its complement, and so rounds twice. `whole` is a BIGINT with
/// the sign of `operand`, or 0.
std::string whole_to_double(const std::string& whole, const std::string& operand, bool has_128_bits) {
  if (!has_128_bits) return cast_as(whole, TypeId::Double);
  return fmt::format("(CAST({0} + IF({1} < 0, 1, 0) AS DOUBLE) - IF({1} < 0, 1D, 0D))", whole, operand);
}

/// Spark rounds once. So does DuckDB up to 2^53 units; above, it converts the whole part and the fraction apart.
Sql decimal_to_floating(const std::string& operand, const Type& held, const DialectOptions& options) {
  const int scale = held.scale();
  const int whole_digits = held.width() - scale;
  std::string plain = cast_as(operand, TypeId::Double);
  if (held.width() <= kDoubleDigits) return plain;
  if (scale > kInt64Digits) return std::nullopt;
  std::string whole = cast_as(operand, TypeId::Int64);
  if (whole_digits > kInt64Digits) {
    // A whole part of over 64 bits is converted in halves again.
    if (!allows(options, feature::kWideNumbers)) return std::nullopt;
    whole = fmt::format("coalesce(TRY_{}, {})", whole, decline_sql(feature::kWideNumbers));
  }
  const bool has_128_bits = held.width() > kInt64Digits;
  std::string in_parts = whole_to_double(whole, operand, has_128_bits && whole_digits > kDoubleDigits);
  if (scale > 0) {
    const std::string units = fmt::format("CAST({} % 1BD * {}BD AS BIGINT)", operand, power_of_ten(scale));
    in_parts +=
        fmt::format(" + {} / 1e{}D", whole_to_double(units, operand, has_128_bits && scale > kDoubleDigits), scale);
  }
  const std::string limit = cast_as(decimal_text(Int128{1} << 53, scale) + "BD", held);
  return fmt::format("IF(abs({}) > {}, {}, {})", operand, limit, in_parts, plain);
}

Sql to_floating(const Expr& cast, const std::string& operand, const DialectOptions& options) {
  const Type& from = cast.args[0]->type;
  const Type held = held_type(from);
  std::string plain = cast_as(operand, cast.type);
  if (from == TypeId::Double) {
    const std::string infinity = double_literal(std::numeric_limits<double>::infinity());
    return unless_misfit(cast, fmt::format("abs({0}) = {2} AND abs({1}) < {2}", plain, operand, infinity), plain);
  }
  if (held.id() != TypeId::Decimal || from == TypeId::UInt64) return plain;
  if (cast.type == TypeId::Double) return decimal_to_floating(operand, held, options);
  return held.width() <= kFloatDigits ? Sql(plain) : std::nullopt;
}

/// Ties go to even, and DuckDB checks the range before it rounds. NaN is above every limit.
Sql float_to_integer(const Expr& cast, const std::string& operand) {
  if (held_type(cast.type).id() == TypeId::Decimal) return std::nullopt;
  const IntegerRange range = range_of(cast.type);
  return unless_misfit(cast, fmt::format("{0} < {1}D OR rint({0}) >= {2}D", operand, range.min, range.max + 1),
                       cast_as("rint(" + operand + ")", cast.type));
}

/// DuckDB scales the double and rounds that. Spark's own cast would round the double's shortest digits.
Sql float_to_decimal(const Expr& cast, const std::string& operand, const DialectOptions& options) {
  const Type& to = cast.type;
  if (to.scale() > kInt64Digits) return std::nullopt;
  const std::string scaled = fmt::format("({} * 1e{}D)", operand, to.scale());
  std::string whole = rounded_double(scaled);
  if (cast.args[0]->type == TypeId::Float) whole = cast_as(whole, TypeId::Float);
  Sql value = cast_as(fmt::format("CAST({} AS BIGINT) * {}BD", whole, decimal_text(1, to.scale())), to);
  if (to.width() > kInt64Digits)
    value = decline_if(options, feature::kWideNumbers, "abs(" + scaled + ") > 9e18D", *value);
  if (!value) return std::nullopt;
  return unless_misfit(cast, fmt::format("abs({}) >= 1e{}D - 0.5D", scaled, to.width()), *value);
}

Sql between_instants(const Expr& cast, const std::string& operand, const DialectOptions& options) {
  const Type& from = cast.args[0]->type;
  const Type& to = cast.type;
  if ((from == TypeId::TimestampTz || to == TypeId::TimestampTz) && !options.in_utc) return std::nullopt;
  if (from != TypeId::Date && to != TypeId::Date) return cast_as(operand, to);
  // A date far enough away has no timestamp.
  return is_try(cast) && from == TypeId::Date ? std::nullopt
                                              : Sql(keep_infinite(operand, from, to, cast_as(operand, to)));
}

/// To microseconds, from one of the other units.
Sql from_other_unit(const std::string& operand, const Type& from) {
  if (from != TypeId::TimestampNs) return operand;
  const std::string micros = fmt::format("IF(abs({0}) = {1}L, {0}, {0} div 1000)", operand, kInfiniteTimestamp);
  return instant_at(micros, TypeId::Timestamp);
}

Sql cast_form(const Expr& cast, const std::string& operand, const DialectOptions& options);

Sql cast_of_part(const std::string& operand, const Type& from, const Type& to, const DialectOptions& options) {
  return from == to ? operand : cast_form(*make_cast(make_ref({0, from, ""}), to), operand, options);
}

Sql between_nested(const Expr& cast, const std::string& operand, const DialectOptions& options) {
  const Type& from = cast.args[0]->type;
  const Type& to = cast.type;
  if (is_try(cast)) return std::nullopt;
  if (to.id() == TypeId::List && (from.id() == TypeId::List || from.id() == TypeId::Array)) {
    const Sql element = cast_of_part("e", from.children()[0], to.children()[0], options);
    return element ? Sql(fmt::format("transform({}, e -> {})", operand, *element)) : std::nullopt;
  }
  if (from.id() != TypeId::Struct || to.id() != TypeId::Struct) return std::nullopt;
  // With names on both sides, DuckDB matches the members by those.
  const bool by_position = from.names() == to.names() || from.names()[0].empty() || to.names()[0].empty();
  if (!by_position || from.children().size() != to.children().size()) return std::nullopt;
  std::vector<std::string> members;
  for (size_t i = 0; i < to.children().size(); ++i) {
    const Sql value = cast_of_part(member(operand, i), from.children()[i], to.children()[i], options);
    if (!value) return std::nullopt;
    members.push_back(fmt::format("'f{}', {}", i, *value));
  }
  return unless_null({operand}, "named_struct(" + join(members, ", ") + ")");
}

Sql cast_form(const Expr& cast, const std::string& operand, const DialectOptions& options) {
  const Type& from = cast.args[0]->type;
  const Type& to = cast.type;
  if (from == to) return operand;
  if (from == TypeId::Null) {
    // The operand may be a call of error(), which Catalyst would drop if both branches were alike.
    const std::string null = cast_as("NULL", to);
    return can_raise(*cast.args[0]) ? fail_if(operand + " IS NOT NULL", "not NULL", null) : null;
  }
  if (to == TypeId::Text) return cast_to_text(operand, from, options);
  if (from == TypeId::Text) return cast_from_text(cast, operand, options);
  if (from.is_exact_number() && to.is_exact_number()) return exact_to_exact(cast, operand);
  if (from.is_number() && to.is_floating()) return to_floating(cast, operand, options);
  if (from.is_floating() && to.is_integer()) return float_to_integer(cast, operand);
  if (from.is_floating() && to.id() == TypeId::Decimal) return float_to_decimal(cast, operand, options);
  if (from.is_number() && to == TypeId::Boolean) return "(signum(" + operand + ") <> 0D)";
  if (from == TypeId::Boolean && (to.is_integer() || to.is_floating())) return cast_as(operand, to);
  if (kInstants.contains(from) && kInstants.contains(to)) return between_instants(cast, operand, options);
  if (TypeSet{TypeId::TimestampS, TypeId::TimestampMs, TypeId::TimestampNs}.contains(from) && to == TypeId::Timestamp) {
    return from_other_unit(operand, from);
  }
  if (from == TypeId::Timestamp && to == TypeId::TimestampNs && !is_try(cast)) {
    return fmt::format("({} * IF({}, 1000, 1))", micros_of(operand, from), is_finite(operand, from));
  }
  if (from == TypeId::Timestamp && to == TypeId::Time && !is_try(cast)) {
    return fail_if("NOT " + is_finite(operand, from), "an infinite timestamp has no time", time_of_day(operand, from));
  }
  return from.is_nested() ? between_nested(cast, operand, options) : std::nullopt;
}

}  // namespace

Sql write_cast(const Expr& cast, const std::string& operand, const DialectOptions& options) {
  if (operand.size() > kLongestOperand) return std::nullopt;
  Sql form = cast_form(cast, operand, options);
  // Each copy of a volatile operand would have a value of its own.
  const bool repeats = form && form->find(operand) != form->rfind(operand);
  return repeats && is_volatile(*cast.args[0]) ? std::nullopt : form;
}

}  // namespace dalang::spark
