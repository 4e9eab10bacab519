// How the plan's values are held inside SQLite's SQL. Each form compares and sorts there as its type does in DuckDB.
#pragma once

#include <sqlite3.h>

#include <array>
#include <cstring>

#include "dalang/plan/value.h"

namespace dalang::sqlite {

enum class Form : uint8_t {
  None,     ///< SQLite never holds the type.
  Integer,  ///< Booleans, integers, unscaled decimals of up to 18 digits, days and microseconds.
  Wide,     ///< Bigger numbers, as 16-byte BLOBs: big-endian with the sign flipped, so that bytes sort as numbers do.
  Real,     ///< SQLite would turn NaN into NULL, so that is the text 'NaN', which equals itself and sorts last.
  Text,
  Blob,
  Interval,  ///< The struct's bytes. They are passed on and never compared.
};

Form form_of(const Type& type);

/// A scalar type as an argument of a helper function: its id, then two digits each of width and scale.
inline int type_code(const Type& type) {
  return static_cast<int>(type.id()) * 10'000 + type.width() * 100 + type.scale();
}
inline Type type_of(sqlite3_value* code) {
  const int number = sqlite3_value_int(code);
  const auto id = static_cast<TypeId>(number / 10'000);
  return id == TypeId::Decimal ? Type::decimal(number / 100 % 100, number % 100) : Type(id);
}

constexpr std::string_view kNotANumber = "NaN";

using WideBytes = std::array<char, sizeof(Int128)>;
WideBytes wide_bytes(Int128 number);

/// For the Integer and Wide forms alike.
Int128 number_of(sqlite3_value* value);
double real_of(sqlite3_value* value);
/// These are valid as long as the value is, and never have a null address, which SQLite takes for NULL.
std::string_view text_of(sqlite3_value* value);
std::string_view blob_of(sqlite3_value* value);
Interval interval_of(sqlite3_value* value);

}  // namespace dalang::sqlite
