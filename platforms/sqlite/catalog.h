#pragma once

#include "table.h"

namespace dalang::sqlite {

class SqliteCatalog final : public Catalog {
 public:
  explicit SqliteCatalog(Connection& connection) : connection_(connection) {}

  std::vector<std::vector<TablePtr>> find(const std::vector<TableName>& names) override;
  std::vector<std::string> list() override;
  std::vector<TableStatistics> statistics(const std::vector<TableUse>& uses) override;

 private:
  TablePtr find_one(const std::string& name);

  Connection& connection_;
  std::map<std::string, TablePtr> tables_;  ///< By stored name.
};

}  // namespace dalang::sqlite
