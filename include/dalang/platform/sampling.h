// Statistics from rows that were drawn one by one from all over a table.
#pragma once

#include "dalang/platform/statistics.h"

namespace DALANG_API dalang {

/// Where to draw `count` rows: ascending places from 0 to 1, the same on every call. They are spread over all of the
/// table, but in pairs, so that equal values which are stored together are met twice about as often as by chance.
std::vector<double> sample_places(int count);

struct ColumnSample {
  size_t nulls = 0;
  double bytes = 0;  ///< Of all its values.
  /// Numbers or strings, in stored order, without NULL and NaN. With none, only NULLs and widths are described.
  std::vector<Value> values;
};

/// The sample has `sampled_rows` of the table's `table_rows`.
ColumnStatistics describe_sample(ColumnSample sample, const Type& type, size_t sampled_rows, double table_rows);

/// Makes the column's `min` and `max` hold the value, if it has a position.
void widen_range(ColumnStatistics& column, const Value& value, const Type& type);

/// The rows of a table that pass a test which `hits` of `tried` rows have passed.
Cardinality scaled_up(double hits, double tried, double table_rows);

}  // namespace DALANG_API dalang
