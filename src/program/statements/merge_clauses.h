// The parts of a MERGE, whose syntax DuckDB has found right.
#pragma once

#include "program/statements/change_query.h"

namespace dalang {

/// What stands after USING.
struct MergeSource {
  explicit MergeSource(const SqlPart& part);

  /// How an expression names one of its columns.
  std::string column(const std::string& name) const;

  std::string sql;        ///< It can be either side of a join.
  std::string qualifier;  ///< Empty for a join or the like, which has no one name.
  std::string name;       ///< The last part of that, without quotes.
  bool is_named_table = false;
};

struct WhenClause {
  enum class Rows : uint8_t { Matched, NotInTarget, NotInSource };
  /// Which of the source's columns an action without values takes.
  enum class Copy : uint8_t { None, ByPosition, ByName };

  /// From the tokens after WHEN.
  explicit WhenClause(SqlPart rest);

  Rows rows = Rows::Matched;
  std::optional<SqlPart> condition;
  SqlPart action;  ///< All after THEN.
  std::optional<ChangeRows::Action::Kind> kind;
  std::string error;  ///< For ERROR: its text, as SQL.
  Copy copy = Copy::None;
  std::vector<SqlPart> columns;  ///< If there are none, values are for all.
  std::vector<SqlPart> values;

 private:
  void read_insert(SqlPart rest);
  void read_update(SqlPart rest);
};

}  // namespace dalang
