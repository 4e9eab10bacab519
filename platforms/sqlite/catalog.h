#pragma once

#include "dalang/platform/table_write.h"
#include "table.h"

namespace dalang::sqlite {

class SqliteCatalog final : public Catalog {
 public:
  SqliteCatalog(Connection& connection, const JobEnvironment& job);

  std::vector<std::vector<TablePtr>> find(const std::vector<TableName>& names) override;
  std::vector<TableName> list() override;
  std::vector<TableStatistics> statistics(const std::vector<TableUse>& uses) override;
  std::unique_ptr<TableWriter> writer(const TableName& name, const std::vector<Field>& fields, WriteMode mode) override;

 private:
  TablePtr find_one(const std::string& name);
  void check_column_types();

  Connection& connection_;
  std::vector<ColumnType> column_types_;
  bool column_types_checked_ = false;
  std::map<std::string, TablePtr> tables_;  ///< By stored name.
  std::weak_ptr<WriteTransaction> writes_;
};

}  // namespace dalang::sqlite
