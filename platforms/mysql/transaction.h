// The server commits at each statement that makes or drops a table. So a new table is made under a name of ours, over
// another connection, and filled inside the transaction. After the commit, one RENAME gives all tables their names.
#pragma once

#include <map>

#include "dalang/platform/writes.h"
#include "table.h"

namespace dalang::mysql {

/// Whether it names a table that is on its way in or out.
bool is_staged_name(const std::string& name);

class MysqlTransaction final : public Transaction {
 public:
  explicit MysqlTransaction(Source source);
  ~MysqlTransaction() override;

  void serve_one_job() override { link_->set_use(Link::Use::OneJob); }
  void commit() override;

  Link& link() { return *link_; }

  /// Where a table's rows are now.
  TablePath place_of(const TablePath& path) const;
  /// Turns the names of a database's tables into those that the transaction sees.
  void amend_names(const std::string& database, std::vector<std::string>& names) const;

  /// Makes an empty table that only this transaction knows of. `definition` follows its name in CREATE TABLE.
  TablePath stage_table(const std::string& database, const std::string& definition, const std::stop_token& stop);
  /// After stage_table(). MySQL's snapshot would hide the new table's definition from the transaction itself.
  Connection& schema_connection() { return *schema_connection_; }
  /// From now on, `path` means a staged table, or nothing. `exists` says whether it means a table so far.
  void rebind(const TablePath& path, bool exists, std::optional<TablePath> staged);
  void note_write(const MysqlTable& table);

 private:
  struct Binding {
    bool existed = false;
    std::optional<TablePath> staged;
  };

  TablePath new_name(const std::string& database, const std::stop_token& stop);
  void drop_abandoned(const std::string& database, const std::stop_token& stop);
  void rename_tables();

  Source source_;
  std::unique_ptr<Link> link_;
  std::unique_ptr<Connection> schema_connection_;
  std::map<TablePath, Binding> bindings_;
  std::vector<TablePath> own_tables_;  ///< Whatever has one of these names at the end is dropped.
  bool has_written_ = false;
  bool has_changed_rows_ = false;  ///< In tables that others see.
};

}  // namespace dalang::mysql
