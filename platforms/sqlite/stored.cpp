#include "stored.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "dalang/error.h"
#include "dalang/text.h"

namespace dalang::sqlite {
namespace {

constexpr double kIntegerLimit = 0x1p63;
/// Below this a scaled double has bits to spare after the point, which show whether it had more digits.
constexpr double kCheckableLimit = 1e14;
/// The error that floating-point arithmetic leaves: a few bits, or after cancellation a tiny part of the last digit.
constexpr double kRelativeError = 0x1p-50;
constexpr double kAbsoluteError = 1e-6;
constexpr size_t kShownBytes = 60;

constexpr auto kUnits = [] {
  std::array<double, Type::kMaxDecimalWidth + 1> units{};
  Int128 unit = 1;
  for (size_t scale = 0; scale < units.size(); ++scale) {
    if (scale > 0) unit *= 10;
    units[scale] = static_cast<double>(unit);
  }
  return units;
}();

/// Takes the shortest digits that identify `real`, as multiplying would make up further ones.
std::optional<Int128> long_decimal(double real, int scale) {
  constexpr int kMaxFraction = 16;
  std::array<char, 32> buffer{};
  const char* end =
      std::to_chars(buffer.data(), buffer.data() + buffer.size(), real, std::chars_format::scientific).ptr;
  const std::string_view text(buffer.data(), end);
  const size_t mark = text.find('e');
  const int exponent = std::stoi(std::string(text.substr(mark + 1)));
  return rescale(*parse_decimal(text.substr(0, mark), kMaxFraction), kMaxFraction - exponent, scale);
}

std::optional<Int128> stored_decimal(sqlite3_value* value, int storage, const Type& type) {
  std::optional<Int128> number;
  if (storage == SQLITE_FLOAT) number = decimal_from_real(sqlite3_value_double(value), type.scale());
  if (storage == SQLITE_INTEGER) number = rescale(sqlite3_value_int64(value), 0, type.scale());
  if (storage == SQLITE_TEXT) number = parse_decimal(text_of(value), type.scale());
  return number && range_of(type).contains(*number) ? number : std::nullopt;
}

std::optional<Int128> stored_integer(sqlite3_value* value, int storage) {
  if (storage == SQLITE_INTEGER) return sqlite3_value_int64(value);
  if (storage == SQLITE_TEXT) {
    const auto number = parse_decimal(text_of(value), 0);
    return number && range_of(TypeId::Int64).contains(*number) ? number : std::nullopt;
  }
  if (storage != SQLITE_FLOAT) return {};
  const double real = sqlite3_value_double(value);
  if (real != std::trunc(real) || real < -kIntegerLimit || real >= kIntegerLimit) return {};
  return static_cast<int64_t>(real);
}

std::optional<Int128> stored_boolean(sqlite3_value* value, int storage) {
  if (storage != SQLITE_TEXT) {
    const auto number = stored_integer(value, storage);
    return number == 0 || number == 1 ? number : std::nullopt;
  }
  const std::string word = to_lower(text_of(value));
  if (word == "true" || word == "t" || word == "yes" || word == "y" || word == "1") return 1;
  if (word == "false" || word == "f" || word == "no" || word == "n" || word == "0") return 0;
  return {};
}

/// Many libraries put a blank before the offset, which SQLite's own functions take, or end with the zone's name.
std::optional<int64_t> parse_instant(std::string_view text) {
  if (const auto micros = parse_timestamp(text)) return micros;
  constexpr std::string_view kUtc = " UTC";
  if (text.ends_with(kUtc)) text.remove_suffix(kUtc.size());
  return parse_timestamp(replace_all(replace_all(text, " +", "+"), " -", "-"));
}

std::optional<Int128> date_from_text(std::string_view text) {
  const auto days = parse_date(text.substr(0, kDateLength));
  // Many libraries write a date as its midnight.
  if (!days || (text.size() > kDateLength && parse_instant(text) != *days * kMicrosPerDay)) return {};
  return *days;
}

/// No real offset moves an instant further than to the next day, and searches of an index rely on that.
std::optional<Int128> timestamp_from_text(std::string_view text) {
  const auto days = parse_date(text.substr(0, kDateLength));
  const auto micros = parse_instant(text);
  if (!days || !micros || std::abs(floor_divide(*micros, kMicrosPerDay) - *days) > 1) return {};
  return *micros;
}

/// Whether text from a UTF-16 file has half of a surrogate pair, which SQLite would join with whatever follows it.
bool is_broken_utf16(sqlite3_value* value) {
  if (sqlite3_value_encoding(value) == SQLITE_UTF8) return false;
  const auto* units = static_cast<const char16_t*>(sqlite3_value_text16(value));
  if (units == nullptr) throw std::bad_alloc();
  constexpr int kKind = 0xfc00;
  bool is_open = false;
  for (const char16_t unit : std::u16string_view(units, sqlite3_value_bytes16(value) / sizeof(char16_t))) {
    if (is_open != ((unit & kKind) == 0xdc00)) return true;
    is_open = (unit & kKind) == 0xd800;
  }
  return is_open;
}

std::string shown(sqlite3_value* value) {
  const int storage = sqlite3_value_type(value);
  if (storage == SQLITE_INTEGER) return fmt::format("{}", sqlite3_value_int64(value));
  if (storage == SQLITE_FLOAT) return fmt::format("{}", sqlite3_value_double(value));
  if (storage == SQLITE_TEXT && is_broken_utf16(value)) return "invalid UTF-16";
  const std::string_view bytes = storage == SQLITE_TEXT ? text_of(value) : blob_of(value);
  std::string_view start = bytes.substr(0, kShownBytes);
  const char* rest = bytes.size() > start.size() ? "..." : "";
  if (storage == SQLITE_TEXT && is_utf8(bytes)) {
    while (!is_utf8(start)) start.remove_suffix(1);
    return printable(quote_text(start)) + rest;
  }
  return fmt::format("{} x'{}'{}", storage == SQLITE_TEXT ? "the invalid UTF-8" : "the blob",
                     value_text(std::string(start), TypeId::Blob), rest);
}

/// A type that takes the value.
std::string_view type_for(sqlite3_value* value, const Type& type) {
  const int storage = sqlite3_value_type(value);
  if (storage == SQLITE_FLOAT && type != TypeId::Blob) return "DOUBLE";
  if (storage == SQLITE_INTEGER && type != TypeId::Blob && !type.is_number()) return "BIGINT";
  return type != TypeId::Blob && stored_bytes(value, TypeId::Text) ? "VARCHAR" : "BLOB";
}

}  // namespace

std::optional<Int128> decimal_from_real(double real, int scale) {
  const double scaled = real * kUnits[scale];
  const double magnitude = std::abs(scaled);
  if (magnitude >= kUnits.back()) return {};
  if (magnitude >= kCheckableLimit) return long_decimal(real, scale);
  const auto nearest = static_cast<int64_t>(scaled + std::copysign(0.5, scaled));
  if (std::abs(scaled - static_cast<double>(nearest)) > magnitude * kRelativeError + kAbsoluteError) return {};
  return nearest;
}

std::optional<Int128> stored_number(sqlite3_value* value, const Type& type) {
  const int storage = sqlite3_value_type(value);
  if (type.id() == TypeId::Int64) return stored_integer(value, storage);
  if (type.id() == TypeId::Decimal) return stored_decimal(value, storage, type);
  if (type.id() == TypeId::Boolean) return stored_boolean(value, storage);
  // A number could be a Julian day or a Unix time, and a guess would give wrong answers silently.
  if (storage != SQLITE_TEXT) return {};
  if (type.id() == TypeId::Date) return date_from_text(text_of(value));
  if (type.id() == TypeId::Time) return parse_time(text_of(value));
  return timestamp_from_text(text_of(value));
}

std::optional<double> stored_real(sqlite3_value* value) {
  const int storage = sqlite3_value_type(value);
  if (storage == SQLITE_FLOAT) return sqlite3_value_double(value);
  if (storage == SQLITE_INTEGER) {
    const int64_t integer = sqlite3_value_int64(value);
    const auto real = static_cast<double>(integer);
    return real < kIntegerLimit && static_cast<int64_t>(real) == integer ? std::optional(real) : std::nullopt;
  }
  if (storage != SQLITE_TEXT) return {};
  // SQLite leaves 'NaN' and 'Infinity' as text.
  const std::string_view text = text_of(value);
  double real = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), real);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(real) : std::nullopt;
}

std::optional<std::string_view> stored_bytes(sqlite3_value* value, const Type& type) {
  const int storage = sqlite3_value_type(value);
  if (type.id() == TypeId::Blob) {
    return storage == SQLITE_BLOB || storage == SQLITE_TEXT ? std::optional(any_bytes(value)) : std::nullopt;
  }
  if (storage == SQLITE_BLOB || (storage == SQLITE_TEXT && is_broken_utf16(value))) return {};
  const std::string_view text = text_of(value);
  return is_utf8(text) ? std::optional(text) : std::nullopt;
}

std::string_view any_bytes(sqlite3_value* value) {
  const int storage = sqlite3_value_type(value);
  if (storage == SQLITE_TEXT && is_broken_utf16(value)) {
    return {static_cast<const char*>(sqlite3_value_text16(value)), static_cast<size_t>(sqlite3_value_bytes16(value))};
  }
  return storage == SQLITE_BLOB ? blob_of(value) : text_of(value);
}

void reject_stored(sqlite3_value* value, const Type& type, std::string_view column) {
  constexpr std::string_view kSchema = ".main.";
  const size_t schema = column.find(kSchema);
  const std::string held = shown(value);
  throw DataError(fmt::format(
      "column {} holds {}, which does not fit its type {}. Correct the value, or read the column as another type by "
      "setting sources.{}.column_types to '{} {}'.",
      printable(column), held, type.sql(), column.substr(0, schema), printable(column.substr(schema + kSchema.size())),
      type_for(value, type)));
}

}  // namespace dalang::sqlite
