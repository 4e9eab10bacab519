// Batches' values in the server's binary format.
#pragma once

#include <string>

#include "dalang/platform/columns.h"
#include "source.h"

namespace dalang::postgres {

constexpr size_t kMostNumericBytes = 32;
/// Stores a numeric without its length, and gives that. Zeros at its end are left out, down to `least_scale` places.
size_t store_numeric(char* out, Int128 unscaled, int scale, int least_scale);

/// A date or a timestamp as the server counts it.
template <class T>
T since_2000(T value, T epoch) {
  constexpr T kInfinity = std::numeric_limits<T>::max();
  if (value == -kInfinity) return std::numeric_limits<T>::min();
  return value == kInfinity ? value : value - epoch;
}

/// Appends a value's length and bytes, as both COPY and arrays have them. It must have passed check_values().
void append_value(std::string& out, const ArrowArray& column, int64_t row, const Type& type);

/// What comes before the values in an array of one dimension. Its size is always the same.
std::string array_header(const Type& element, int64_t count);

/// The feature to which sending in values of this type belongs, or null if the server can hold them all.
const char* input_feature(const Type& type);

/// Throws Declined if the server cannot hold one of the first `rows` values.
void check_values(const ArrowArray& column, int64_t rows, const Field& field, const Source& source,
                  const Server& server);

}  // namespace dalang::postgres
