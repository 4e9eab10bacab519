// Rows on their way into SQLite.
#pragma once

#include "connection.h"

namespace dalang::sqlite {

/// One input of a fragment, in the connection's own temporary database, which SQLite deletes however the process ends.
class TempTable {
 public:
  TempTable(Connection& connection, size_t slot, const std::vector<Column>& columns);
  TempTable(const TempTable&) = delete;
  TempTable& operator=(const TempTable&) = delete;
  ~TempTable();

  /// What names the table for an input after FROM.
  static std::string from(size_t slot);

  void fill(BatchReader& reader, const std::stop_token& stop);
  /// Indexes the columns on which the plan under `root` joins, and tells SQLite's planner the table's size. Without
  /// these it may scan the table once for each row of another.
  void prepare_for_joins(const NodePtr& root);

 private:
  Connection& connection_;
  size_t slot_;
  std::vector<Column> columns_;
};

}  // namespace dalang::sqlite
