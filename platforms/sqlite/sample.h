// A bounded number of a table's rows.
#pragma once

#include "dalang/platform/sampling.h"
#include "table.h"

namespace dalang::sqlite {

struct Sample {
  enum class Coverage : uint8_t { Whole, Spread, FirstRows };
  Coverage coverage = Coverage::Whole;
  size_t rows = 0;
  /// For each field. Generated fields are not read. Only compared ones have values, and only those that fit.
  std::vector<ColumnSample> columns;
  /// With Spread: how many rowids lie from the least to the greatest, and about what share of them is in use.
  double rowid_span = 0;
  double rowid_density = 0;
};

struct RowidSpread {
  double span = 0;  ///< How many rowids lie from the least to the greatest.
  std::vector<int64_t> probes;
};

/// `count` numbers from all over the rowids, in order. The same file gives the same numbers, and so the same plans.
RowidSpread spread_rowids(Connection& connection, const SqliteTable& table, int count);

/// `table` must not be computed.
Sample take_sample(Connection& connection, const SqliteTable& table, const std::vector<size_t>& compared);

/// A stored value as a Value: NULL if it does not fit.
Value sampled_value(sqlite3_value* value, const Type& type);

}  // namespace dalang::sqlite
