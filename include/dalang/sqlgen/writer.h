// Plans as SQL text, for every engine.
#pragma once

#include "dalang/sqlgen/dialect.h"

namespace DALANG_API dalang {

struct WriteOptions {
  /// What names an Input after FROM, without an alias. Its columns must be called c0, c1 and so on.
  std::function<std::string(const Input&)> input;
  /// Optional: one more condition on a scan, such as a range of it, given the table's alias.
  std::function<std::string(const Scan&, const std::string& alias)> restrict_scan;
  /// Optional, for a dialect with an arrival_order: whether limits and windows must go by the order of an Input's rows.
  std::function<bool(const Input&)> is_ordered{};
  bool numbered_outputs = false;  ///< Calls the result's columns c0, c1 and so on.
};

struct WrittenQuery {
  /// One SELECT. It gives the root's columns through Dialect::output(), or one TRUE if there is none.
  std::string sql;
  /// For each result column that is a table's column unchanged, that table and field. Only with `stored_outputs`.
  std::vector<std::optional<std::pair<const SourceTable*, size_t>>> stored;
};

/// Why the dialect cannot write this one operator exactly, or nothing if it can.
std::optional<std::string> sql_refusal(const Node& node, const Dialect& dialect);

/// Writes a fragment in which no operator is refused. With `stored_outputs`, a result column that is a table's
/// column unchanged is selected as `alias."name"`, and the platform's reader must convert it.
WrittenQuery write_sql(const NodePtr& root, const Dialect& dialect, const WriteOptions& options,
                       bool stored_outputs = false);

/// Whether the dialect can write every operator of a fragment.
bool writes_all(const NodePtr& root, const Dialect& dialect);

}  // namespace DALANG_API dalang
