// Stored values as values of their column's declared type, which SQLite does not enforce. Scans and pushed SQL both
// convert here, so they agree on what a value means and on which values do not fit.
#pragma once

#include "representation.h"

namespace dalang::sqlite {

/// Of `YYYY-MM-DD`, with which each date and timestamp that fits starts.
constexpr size_t kDateLength = 10;

/// The unscaled decimal that a stored double stands for, if it has no more places.
std::optional<Int128> decimal_from_real(double real, int scale);

/// These take a value that is not NULL, and give nothing if it does not fit.
/// The first is for all types that a Value holds as Int128, and the last for Text and Blob.
std::optional<Int128> stored_number(sqlite3_value* value, const Type& type);
std::optional<double> stored_real(sqlite3_value* value);
std::optional<std::string_view> stored_bytes(sqlite3_value* value, const Type& type);
/// A blob's bytes, or those of any other value's text.
std::string_view any_bytes(sqlite3_value* value);

/// Throws the DataError for a value that does not fit. `column` is its SqliteTable::label().
[[noreturn]] void reject_stored(sqlite3_value* value, const Type& type, std::string_view column);

}  // namespace dalang::sqlite
