// The casts that the server can do exactly as DuckDB does.
#include <fmt/format.h>

#include "dalang/plan/effects.h"
#include "dialect.h"
#include "rules.h"
#include "wire.h"

namespace dalang::postgres {
namespace {

// So many digits always fit a float, a double and a 64-bit integer.
constexpr int kFloatDigits = 7;
constexpr int kDoubleDigits = 15;
constexpr int kInt64Digits = 18;
/// Forms that repeat their operand multiply in size with each level of nesting.
constexpr size_t kLongestOperand = size_t{1} << 20;

bool is_server_integer(const Type& type) { return kIntegers.contains(type); }
bool is_numeric(const Type& type) { return wire_name(type) == "numeric"; }
bool is_instant(const Type& type) {
  return type == TypeId::Date || type == TypeId::Timestamp || type == TypeId::TimestampTz;
}
bool is_try(const Expr& cast) { return cast.as<Cast>()->null_on_failure; }

std::string plain_cast(const std::string& operand, const Type& to) { return operand + "::" + wire_name(to).value(); }

/// `value`, unless `misfit` is true.
std::string unless_misfit(const Expr& cast, const std::string& misfit, const std::string& value,
                          const std::string& operand) {
  if (is_try(cast)) return fmt::format("(CASE WHEN {} THEN NULL ELSE {} END)", misfit, value);
  return fail_if(misfit, "a value is out of range for " + cast.type.sql(), value,
                 {operand, wire_name(cast.type).value()});
}

Sql exact_to_exact(const Expr& cast, const std::string& operand) {
  const Type& from = cast.args[0]->type;
  const Type& to = cast.type;
  const bool always_fits = !step_can_raise(*make_cast(cast.args[0], to)) && to.width() < Type::kMaxDecimalWidth;
  const auto whole_digits = [](const Type& type) {
    return type.is_integer() ? static_cast<int>(decimal_text(range_of(type).max, 0).size())
                             : type.width() - type.scale();
  };
  if (to.scale() >= from.scale() && (always_fits || (!to.is_integer() && whole_digits(to) >= whole_digits(from)))) {
    // An integer may be narrower than its wire type, but not wider.
    const bool as_it_is =
        is_numeric(to) ? is_numeric(from) : !is_numeric(from) && from.fixed_bytes() < to.fixed_bytes();
    return as_it_is ? operand : plain_cast(operand, to);
  }
  if (to == TypeId::Int128) return fmt::format("round({})", operand);
  const bool rounds = to.scale() < from.scale();
  return in_range(cast, rounds ? fmt::format("round({}, {})", operand, to.scale()) : operand, operand);
}

/// DuckDB converts a negative 128-bit integer by way of its complement, and so rounds twice.
std::string whole_to_double(const std::string& whole, bool has_128_bits) {
  if (!has_128_bits) return whole + "::int8::float8";
  return fmt::format("(CASE WHEN {0} < 0 THEN ({0}::int8 + 1)::float8 - 1 ELSE {0}::int8::float8 END)", whole);
}

/// The server rounds once. So does DuckDB up to 2^53 units; above, it converts the whole part and the fraction apart.
/// A whole part of over 64 bits it converts in halves again. The cast to int8 fails on that, and the stage declines.
Sql numeric_to_double(const std::string& operand, const Type& from, const Source& source) {
  const int width = from.id() == TypeId::Decimal ? from.width() : Type::kMaxDecimalWidth;
  const int scale = from.scale();
  if (width <= kDoubleDigits) return operand + "::float8";
  if (scale > kInt64Digits || (width - scale > kInt64Digits && !source.allows(feature::kWideDecimals))) {
    return std::nullopt;
  }
  const bool has_128_bits = width > kInt64Digits;
  if (scale == 0) return whole_to_double(operand, has_128_bits);
  const std::string whole = whole_to_double("trunc(" + operand + ")", has_128_bits && width - scale > kDoubleDigits);
  const std::string units = fmt::format("(mod({}, 1) * 1e{})", operand, scale);
  const std::string fraction = scale <= kDoubleDigits
                                   ? fmt::format("mod({}, 1)::float8", operand)
                                   : fmt::format("{} / 1e{}::float8", whole_to_double(units, has_128_bits), scale);
  return fmt::format("(CASE WHEN abs({0}) <= {1} THEN {0}::float8 ELSE {2} + {3} END)", operand,
                     decimal_text(Int128{1} << 53, scale), whole, fraction);
}

Sql to_floating(const Expr& cast, const std::string& operand, const Source& source) {
  const Type& from = cast.args[0]->type;
  const Type& to = cast.type;
  if (from == TypeId::Double && !source.allows(feature::kFloatArithmetic)) return std::nullopt;
  if (!is_numeric(from) || from == TypeId::UInt64) return plain_cast(operand, to);
  if (to == TypeId::Double) return numeric_to_double(operand, from, source);
  return from.id() == TypeId::Decimal && from.width() <= kFloatDigits ? Sql(plain_cast(operand, to)) : std::nullopt;
}

/// Both round ties to even, but DuckDB checks the range before it rounds.
Sql float_to_integer(const Expr& cast, const std::string& operand) {
  const Type& to = cast.type;
  if (!is_server_integer(to)) return std::nullopt;
  if (to == TypeId::Int64 && !is_try(cast)) return plain_cast(operand, to);
  const IntegerRange range = range_of(to);
  const std::string misfit =
      is_try(cast) ? fmt::format("{0} < {1}::float8 OR {0} >= {2}::float8", operand, range.min, range.max + 1)
                   : fmt::format("{} < {}::float8", operand, range.min);
  return unless_misfit(cast, misfit, plain_cast(operand, to), operand);
}

/// DuckDB scales the double and rounds that. The server's own cast would keep 15 digits of it.
Sql float_to_decimal(const Expr& cast, const std::string& operand, const Source& source) {
  const Type& to = cast.type;
  if (!source.allows(feature::kFloatArithmetic)) return std::nullopt;
  const std::string scaled = fmt::format("({} * 1e{}::float8)", operand, to.scale());
  const std::string whole = rounded_double(scaled) + (cast.args[0]->type == TypeId::Float ? "::float4::float8" : "");
  const std::string units = to.width() <= kInt64Digits
                                ? whole + "::int8"
                                : fmt::format("to_char({}, 'FM{}0')::numeric", whole, std::string(to.width(), '9'));
  return unless_misfit(cast, fmt::format("abs({}) >= 1e{}::float8 - 0.5", scaled, to.width()),
                       fmt::format("({} * 1e-{})::numeric", units, to.scale()), operand);
}

Sql between_instants(const std::string& operand, const Type& from, const Type& to, const Source& source) {
  const bool zoned = from == TypeId::TimestampTz || to == TypeId::TimestampTz;
  if ((zoned && !source.in_utc) || !source.allows(feature::kDateArithmetic)) return std::nullopt;
  return plain_cast(operand, to);
}

Sql cast_form(const Expr& cast, const std::string& operand, const Source& source) {
  const Type& from = cast.args[0]->type;
  const Type& to = cast.type;
  if (!wire_name(from) || !wire_name(to)) return std::nullopt;
  if (from == to) return operand;
  // The operand may be a call of error().
  if (from == TypeId::Null) return plain_cast(can_raise(*cast.args[0]) ? operand + "::text" : "NULL", to);

  if (to == TypeId::Text) return cast_to_text(operand, from, source);
  if (from == TypeId::Text) return cast_from_text(cast, operand, source);
  if (from.is_exact_number() && to.is_exact_number()) return exact_to_exact(cast, operand);
  if (from.is_number() && to.is_floating()) return to_floating(cast, operand, source);
  if (from.is_floating() && to.is_integer()) return float_to_integer(cast, operand);
  if (from.is_floating() && to.id() == TypeId::Decimal) return float_to_decimal(cast, operand, source);
  if (from.is_number() && to == TypeId::Boolean) return "(" + operand + " <> 0)";
  if (from == TypeId::Boolean && (to.is_integer() || to.is_floating())) return plain_cast(operand + "::int4", to);
  if (is_instant(from) && is_instant(to)) return between_instants(operand, from, to, source);
  if (from == TypeId::Timestamp && to == TypeId::Time && !is_try(cast)) {
    return fail_if("NOT isfinite(" + operand + ")", "an infinite timestamp has no time", plain_cast(operand, to),
                   {operand, "time"});
  }
  return std::nullopt;
}

}  // namespace

std::string in_range(const Expr& cast, const std::string& value, const std::string& operand) {
  const Type& to = cast.type;
  if (!is_try(cast) && is_server_integer(to)) return plain_cast(value, to);
  if (!is_try(cast) && to.id() == TypeId::Decimal) {
    return fmt::format("{}::numeric({},{})", value, to.width(), to.scale());
  }
  const IntegerRange range = range_of(to);
  const std::string misfit = fmt::format("{} NOT BETWEEN {} AND {}", value, decimal_text(range.min, to.scale()),
                                         decimal_text(range.max, to.scale()));
  return unless_misfit(cast, misfit, plain_cast(value, to), operand);
}

Sql write_cast(const Expr& cast, const std::string& operand, const Source& source) {
  if (operand.size() > kLongestOperand) return std::nullopt;
  Sql form = cast_form(cast, operand, source);
  // Each copy of a volatile operand would have a value of its own.
  const bool repeats = form && form->find(operand) != form->rfind(operand);
  return repeats && is_volatile(*cast.args[0]) ? std::nullopt : form;
}

}  // namespace dalang::postgres
