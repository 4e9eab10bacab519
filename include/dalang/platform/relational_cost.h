// The cost formulas that all relational engines share. An engine is a table of constants.
#pragma once

#include "dalang/platform/platform.h"

namespace DALANG_API dalang {

/// Nanoseconds on one core.
struct RelationalProfile {
  std::string_view dialect;       ///< Its Dialect::kind, which tells which SqlForm of an operator to price.
  bool reads_whole_rows = false;  ///< A scan reads all of the table's bytes, whichever columns it needs.
  bool uses_indexes = false;
  /// Whether a semi-join can be turned round, to look the left table up by the right side's keys.
  bool reverses_semi_joins = false;
  /// Whether it looks up the keys that are sent to it in their order, and fetches rows in the order of their pages.
  bool sorts_lookups = false;
  double block_bytes = 0;     ///< The least that it reads to get at a row.
  double cached_entries = 0;  ///< The size from which a hash table gets slower. With 0, none does.

  double scan_row = 0;
  double scan_value = 0;
  double scan_field = 0;  ///< Passing over a field of a stored row, on the way to a later one.
  double index_probe = 0;
  double index_row = 0;  ///< Fetching a row that an index found, when rows are not stored in its order.

  double step = 0;          ///< One function or operator in an expression.
  double decimal_step = 0;  ///< The same on decimals, and for a decimal aggregate's row.
  double text_step = 0;

  double hash_build = 0;
  double hash_probe = 0;
  double join_output = 0;
  double loop_pair = 0;  ///< A pair of rows in a join without an equality.

  double group_row = 0;  ///< Finding a row's group.
  double new_group = 0;
  double aggregate_row = 0;
  double sort_comparison = 0;
  double window_row = 0;
};

/// The ways to run `node` on the platform instance called `platform`.
std::vector<Method> relational_methods(const NodePtr& node, const std::string& platform,
                                       const RelationalProfile& profile, Estimates& estimates);

}  // namespace DALANG_API dalang
