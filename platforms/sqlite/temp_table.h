#pragma once

#include "connection.h"

namespace dalang::sqlite {

/// One input of a fragment, in the connection's own temporary database, which SQLite deletes however the process ends.
class TempTable {
 public:
  /// `root` is the plan that reads it.
  TempTable(Connection& connection, std::string name, const std::vector<Column>& columns, NodePtr root);
  TempTable(const TempTable&) = delete;
  TempTable& operator=(const TempTable&) = delete;
  ~TempTable();

  /// Replaces its rows, and readies it for the plan's joins.
  void fill(BatchReader& reader, const std::stop_token& stop);
  /// The ends of a column of numbers, instants or text. NULL if it has no other value.
  Value least(size_t column) const { return end("min", column); }
  Value greatest(size_t column) const { return end("max", column); }

 private:
  Value end(std::string_view function, size_t column) const;
  int64_t insert(BatchReader& reader, const std::stop_token& stop);
  /// Without an index and the table's size, SQLite may scan the table once for each row of another.
  void index_join_keys();

  Connection& connection_;
  std::string name_;
  std::vector<Column> columns_;
  NodePtr root_;
  std::optional<int64_t> analyzed_rows_;  ///< Nothing before it is first filled.
};

}  // namespace dalang::sqlite
