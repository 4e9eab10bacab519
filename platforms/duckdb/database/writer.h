#pragma once

#include "dalang/platform/table_definition.h"
#include "table.h"
#include "transaction.h"

namespace dalang::duck {

class DatabaseWriter final : public Writer {
 public:
  /// `relation` is the table, or the one that is to be made. Throws QueryError if the write cannot be done.
  DatabaseWriter(DatabaseTransaction& transaction, const WriteRequest& request, DatabaseRelation relation);
  DatabaseWriter(const DatabaseWriter&) = delete;
  DatabaseWriter& operator=(const DatabaseWriter&) = delete;

  void write(BatchReader& rows) override;
  bool takes(const Fragment& fragment) override;
  /// Writes the rows of a query on the transaction's connection, which gives the carriers of these columns.
  void write_query(const std::string& sql, const std::vector<Column>& columns, const ShieldedInputs& inputs);
  WriteCounts counts() const override { return counts_; }
  std::string table() const override { return write_.table; }

 private:
  /// `values` has SQL for each of the write's columns, over `from`.
  void load(const std::vector<std::string>& values, const std::string& from, bool reads_file,
            const ShieldedInputs& inputs);
  void insert(EmbeddedConnection& connection, const std::string& query, const ShieldedInputs& inputs);
  void stage_and_apply(EmbeddedConnection& connection, const std::string& query, const ShieldedInputs& inputs);
  void apply_staged(EmbeddedConnection& connection);
  void run_steps(EmbeddedConnection& connection, const CheckedWrite& write);
  /// Makes the table, or empties it, if the write asks for that.
  void prepare_table(EmbeddedConnection& connection);
  /// Runs the whole write, and has DuckDB's errors name the table.
  void run(const ShieldedInputs& inputs, const std::function<void(EmbeddedConnection&)>& write);

  DatabaseTransaction& transaction_;
  DatabaseRelation relation_;
  CheckedWrite write_;
  const DatabaseTable* existing_;
  std::optional<TableDefinition> reshaping_;  ///< If the table gets other columns.
  WriteCounts counts_;
};

}  // namespace dalang::duck
