// The casts that the server can do exactly as DuckDB does.
#include <fmt/format.h>

#include "dalang/plan/effects.h"
#include "dialect.h"
#include "wire.h"

namespace dalang::postgres {
namespace {

// So many digits always fit a float, a double and a 64-bit integer.
constexpr int kFloatDigits = 7;
constexpr int kDoubleDigits = 15;
constexpr int kInt64Digits = 18;

bool is_server_integer(const Type& type) {
  return type == TypeId::Int16 || type == TypeId::Int32 || type == TypeId::Int64;
}
bool is_numeric(const Type& type) { return wire_name(type) == "numeric"; }
bool is_instant(const Type& type) {
  return type == TypeId::Date || type == TypeId::Timestamp || type == TypeId::TimestampTz;
}

std::string plain_cast(const std::string& operand, const Type& to) { return operand + "::" + wire_name(to).value(); }

Sql exact_to_exact(const Expr& cast, const std::string& operand) {
  const Type& from = cast.args[0]->type;
  const Type& to = cast.type;
  if (!step_can_raise(cast) && to.scale() >= from.scale()) {
    return is_numeric(from) == is_numeric(to) ? operand : plain_cast(operand, to);
  }
  if (to.id() == TypeId::Decimal) return fmt::format("{}::numeric({},{})", operand, to.width(), to.scale());
  if (to == TypeId::Int128) return fmt::format("round({})", operand);
  return is_server_integer(to) ? Sql(plain_cast(operand, to)) : std::nullopt;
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
  if (scale == 0) return operand + "::int8::float8";
  const std::string fraction = scale <= kDoubleDigits
                                   ? fmt::format("mod({}, 1)::float8", operand)
                                   : fmt::format("(mod({0}, 1) * 1e{1})::float8 / 1e{1}::float8", operand, scale);
  return fmt::format("(CASE WHEN abs({0}) <= {1} THEN {0}::float8 ELSE trunc({0})::int8::float8 + {2} END)", operand,
                     decimal_text(Int128{1} << 53, scale), fraction);
}

Sql to_floating(const std::string& operand, const Type& from, const Type& to, const Source& source) {
  if (from == TypeId::Double && !source.allows(feature::kFloatArithmetic)) return std::nullopt;
  if (!is_numeric(from)) return plain_cast(operand, to);
  if (to == TypeId::Double) return numeric_to_double(operand, from, source);
  return from.id() == TypeId::Decimal && from.width() <= kFloatDigits ? Sql(plain_cast(operand, to)) : std::nullopt;
}

Sql to_text(const std::string& operand, const Type& from) {
  if (from == TypeId::Json || from.id() == TypeId::Enum) return operand;
  if (from.is_integer() || from == TypeId::Boolean || from == TypeId::Uuid) return operand + "::text";
  // Adding a zero gives all the decimal places. Where there is no whole part, DuckDB writes no 0 for it.
  if (from.id() == TypeId::Decimal && from.width() > from.scale()) {
    return fmt::format("({} + {})::text", operand, decimal_text(0, from.scale()));
  }
  return std::nullopt;
}

}  // namespace

Sql write_cast(const Expr& cast, const std::string& operand, const Source& source) {
  const Type& from = cast.args[0]->type;
  const Type& to = cast.type;
  if (!wire_name(from) || !wire_name(to)) return std::nullopt;
  if (from == to) return operand;
  if (from == TypeId::Null) return plain_cast("NULL", to);
  if (cast.as<Cast>()->null_on_failure) return std::nullopt;

  if (to == TypeId::Text) return to_text(operand, from);
  if (from.is_exact_number() && to.is_exact_number()) return exact_to_exact(cast, operand);
  if (from.is_number() && to.is_floating()) return to_floating(operand, from, to, source);
  // Both round ties to even.
  if (from.is_floating() && is_server_integer(to)) return plain_cast(operand, to);
  if (from.is_number() && to == TypeId::Boolean) return "(" + operand + " <> 0)";
  if (from == TypeId::Boolean && to.is_integer()) return plain_cast(operand + "::int4", to);
  if (is_instant(from) && is_instant(to)) {
    const bool zoned = from == TypeId::TimestampTz || to == TypeId::TimestampTz;
    if ((zoned && !source.in_utc) || !source.allows(feature::kDateArithmetic)) return std::nullopt;
    return plain_cast(operand, to);
  }
  return std::nullopt;
}

}  // namespace dalang::postgres
