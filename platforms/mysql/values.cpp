#include "values.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "dalang/text.h"

namespace dalang::mysql {
namespace {

bool is_in_calendar(Int128 days) {
  return days >= days_from_civil({1, 1, 1}) && days <= days_from_civil({9999, 12, 31});
}

bool is_printable(std::string_view text) {
  return std::ranges::none_of(text, [](unsigned char byte) { return byte < ' ' || byte == '\\' || byte == 0x7F; });
}

std::string hex_literal(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  std::string text = "X'";
  for (const unsigned char byte : bytes) {
    text += kDigits[byte >> 4];
    text += kDigits[byte & 15];
  }
  return text + "'";
}

/// Without an exponent, it would be a decimal. The server would lose the sign of a zero.
Sql double_literal(double number) {
  if (!std::isfinite(number) || (number == 0 && std::signbit(number))) return std::nullopt;
  const std::string text = fmt::format("{}", number);
  return text.find('e') == std::string::npos ? text + "e0" : text;
}

Sql moment_literal(Int128 number, const Type& type) {
  if (type == TypeId::Time) return "TIME'" + value_text(number, type) + "'";
  if (type == TypeId::Date) return is_in_calendar(number) ? Sql("DATE'" + value_text(number, type) + "'") : Sql();
  if (!is_in_calendar(floor_divide(static_cast<int64_t>(number), kMicrosPerDay))) return std::nullopt;
  return "TIMESTAMP'" + value_text(number, TypeId::Timestamp) + "'";
}

}  // namespace

Sql cast_type(const Type& type) {
  switch (type.id()) {
    case TypeId::Null:
    case TypeId::Boolean:
    case TypeId::Int8:
    case TypeId::Int16:
    case TypeId::Int32:
    case TypeId::Int64:
    case TypeId::UInt8:
    case TypeId::UInt16:
    case TypeId::UInt32:
      return "SIGNED";
    case TypeId::UInt64:
      return "UNSIGNED";
    case TypeId::Int128:
      return "DECIMAL(39,0)";
    case TypeId::Decimal:
      return type.scale() <= kMaxScale ? Sql(fmt::format("DECIMAL({},{})", type.width(), type.scale())) : Sql();
    case TypeId::Float:
    case TypeId::Double:
      return "DOUBLE";
    case TypeId::Text:
    case TypeId::Blob:
    case TypeId::Json:
    case TypeId::Uuid:
      return "BINARY";
    case TypeId::Date:
      return "DATE";
    case TypeId::Time:
      return "TIME(6)";
    case TypeId::Timestamp:
    case TypeId::TimestampTz:
      return "DATETIME(6)";
    default:
      return std::nullopt;
  }
}

Sql inserted_literal(const Value& value, const Type& type) {
  if (is_null(value)) return "NULL";
  if (const auto* bytes = std::get_if<std::string>(&value)) {
    return type == TypeId::Blob ? hex_literal(*bytes) : text_literal(*bytes);
  }
  if (const auto* real = std::get_if<double>(&value)) return double_literal(*real);
  const auto* number = std::get_if<Int128>(&value);
  if (number == nullptr) return std::nullopt;
  if (type.is_exact_number() || type == TypeId::Boolean) return decimal_text(*number, type.scale());
  return moment_literal(*number, type);
}

Sql value_literal(const Value& value, const Type& type) {
  const Sql name = cast_type(type);
  if (!name) return std::nullopt;
  if (is_null(value)) return type == TypeId::Null ? "NULL" : "CAST(NULL AS " + *name + ")";
  if (const auto* bytes = std::get_if<std::string>(&value)) {
    return type != TypeId::Blob && is_printable(*bytes) ? "_binary" + quote_text(*bytes)
                                                        : "_binary " + hex_literal(*bytes);
  }
  if (type == TypeId::Boolean) return std::get<Int128>(value) != 0 ? "TRUE" : "FALSE";
  const Sql text = inserted_literal(value, type);
  if (!text) return std::nullopt;
  // Without a point it would be computed with in 64 bits.
  if (name->starts_with("DECIMAL") && type.scale() == 0) return fmt::format("CAST({} AS {})", *text, *name);
  return text->starts_with('-') ? "(" + *text + ")" : *text;
}

std::string text_literal(std::string_view text) {
  return is_printable(text) ? quote_text(text) : "_utf8mb4 " + hex_literal(text);
}

std::string guarded(std::string_view misfit, std::string_view value) {
  return fmt::format("IF(~0 + ({}), {}, NULL)", misfit, value);
}

bool is_guard_failure(std::string_view reason) {
  return reason.find("~0 +") != std::string_view::npos || reason.find("~(0) +") != std::string_view::npos;
}

std::string as_characters(std::string_view text) { return fmt::format("CONVERT({} USING utf8mb4)", text); }

std::string as_bytes(std::string_view string) { return fmt::format("CAST({} AS BINARY)", string); }

}  // namespace dalang::mysql
