// A bounded number of a table's rows.
#pragma once

#include "table.h"

namespace dalang::sqlite {

struct ColumnSample {
  size_t nulls = 0;
  double bytes = 0;
  /// For a compared field: the values that are not NULL, in stored order. Those that do not fit are left out.
  std::vector<Value> values;
};

struct Sample {
  enum class Coverage : uint8_t { Whole, Spread, FirstRows };
  Coverage coverage = Coverage::Whole;
  size_t rows = 0;
  std::vector<ColumnSample> columns;  ///< For each field. Generated fields are not read.
  /// With Spread: how many rowids lie from the least to the greatest, and about what share of them is in use.
  double rowid_span = 0;
  double rowid_density = 0;
};

/// `table` must not be computed.
Sample take_sample(Connection& connection, const SqliteTable& table, const std::vector<size_t>& compared);

/// A stored value as a Value: NULL if it does not fit.
Value sampled_value(sqlite3_value* value, const Type& type);

}  // namespace dalang::sqlite
