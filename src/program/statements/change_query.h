// The query of an UPDATE, a DELETE, a MERGE or an ON CONFLICT, which picks rows and says what becomes of each.
#pragma once

#include "program/statements/statement_scope.h"

namespace dalang {

/// `column = value`, as the statement has it.
struct SetItem {
  SqlPart column;
  SqlPart value;
};

/// The items after SET, with `(a, b) = (1, 2)` taken apart.
std::vector<SetItem> read_set_items(const SqlPart& list);

/// An expression for a column of the table.
struct ColumnValue {
  size_t column = 0;
  std::string sql;        ///< Empty for its default.
  bool is_plain = false;  ///< A name or a constant, which may be evaluated for any row.
};

ColumnValue value_for(size_t column, const SqlPart& value);
std::vector<ColumnValue> values_of(const SourceTable& table, const std::vector<SetItem>& items);
/// Refuses `COLUMNS(...)` and `t.*` outside subqueries, as DuckDB does. They would take in the rows' identity.
void refuse_stars(SqlPart rest);
/// For a condition that the query has to evaluate more than once.
void refuse_volatile_condition(const SqlPart& condition);

/// What becomes of the rows that meet its condition, and none before it.
struct RowChange {
  std::optional<ChangeRows::Action::Kind> kind;  ///< Without one, they stay as they are,
  std::string error{};                           ///< or fail the statement with this text, which is SQL.
  std::string condition{};                       ///< Empty for all rows.
  std::vector<ColumnValue> values{};
};

/// Rows that are picked by one FROM clause.
struct PickedRows {
  std::string from;  ///< With any WHERE clause.
  bool has_target = true;
  std::vector<RowChange> changes{};
  /// If set, two rows with these values equal are an error: any two, or else two that are inserted.
  std::vector<ColumnValue> keys{};
  bool keys_of_all = false;
  bool is_distinct = false;
};

/// A condition that is true for a joined row that has a row of the table.
std::string is_matched(const WrittenTable& table);

struct ChangeQuery {
  std::string ctes{};  ///< A WITH clause that the FROM clauses may read.
  std::vector<PickedRows> picks;
  bool may_repeat = false;         ///< Whether a row of the table may be picked twice, which is an error.
  std::vector<size_t> row_keys{};  ///< The columns that name such a row, if they are known.

  WriteRecipe recipe(const StatementScope& scope, const WrittenTable& table) const;
};

}  // namespace dalang
