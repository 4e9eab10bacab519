// Makes DuckDB run a fragment's joins as they were priced.
//
// DuckDB builds a join's hash table on the input that it takes for the smaller, and passes that input's keys to the
// scans of the other, which skip row groups and rows by them. Its estimates for joins of subqueries can be off by many
// powers of ten, and it then builds on the big input and skips nothing.
#pragma once

#include "dalang/platform/platform.h"

namespace dalang::duck {

struct TunedJoins {
  NodePtr root;  ///< It gives the same rows as the fragment's.
  /// Whether it is for EmbeddedConnection::stream_in_join_order().
  bool in_join_order = false;
  std::vector<double> input_rows;  ///< By slot: the size to tell DuckDB.
  /// Up to how many keys it pays to compare each with each row group's bounds. 0 if no Parquet file is joined.
  int64_t listed_keys = 0;
};

TunedJoins tune_joins(const Fragment& fragment);

}  // namespace dalang::duck
