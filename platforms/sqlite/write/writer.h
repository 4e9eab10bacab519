#pragma once

#include "dalang/platform/table_definition.h"
#include "staging.h"
#include "value_store.h"

namespace dalang::sqlite {

class SqliteWriter final : public Writer {
 public:
  /// Throws QueryError if the write cannot be done.
  SqliteWriter(Connection& connection, const WriteRequest& request, const std::vector<ColumnOverride>& column_types);
  SqliteWriter(const SqliteWriter&) = delete;
  SqliteWriter& operator=(const SqliteWriter&) = delete;

  void write(BatchReader& rows) override;
  bool takes(const Fragment& fragment) override;
  /// Writes the rows of a query in the file, which gives these columns in their forms.
  void write_query(const std::string& sql, const std::vector<Column>& columns, const std::stop_token& stop);
  WriteCounts counts() const override { return counts_; }
  std::string table() const override { return write_.table; }

 private:
  /// Runs an INSERT, of which it is given the start and SQL for each value, and gives the number of rows.
  using Load = std::function<int64_t(const std::string& into, const std::vector<std::string>& values)>;

  void take_column_types(const std::vector<ColumnOverride>& column_types);
  void describe_existing();
  std::string fresh_declaration(const StagedColumn& column) const;
  std::vector<DeclaredColumn> declared_columns() const;
  /// `given` has SQL for each of the write's columns, and `types` their types.
  void run(const std::vector<std::string>& given, std::vector<Type> types, bool reads_file, const Load& load,
           const std::stop_token& stop);
  /// Makes the table, or empties it, if the write asks for that. Gives the number of rows that it deleted.
  int64_t prepare_table(const std::stop_token& stop);

  Connection& connection_;
  CheckedWrite write_;
  const SqliteTable* existing_;
  bool is_strict_ = false;
  bool identity_is_rowid_ = true;
  std::optional<TableDefinition> reshaping_;  ///< If the table gets other columns.
  WriteDestination destination_;
  WriteCounts counts_;
};

}  // namespace dalang::sqlite
