#pragma once

#include "dalang/platform/catalog.h"
#include "table.h"

namespace dalang::adbc {

class AdbcCatalog final : public Catalog {
 public:
  AdbcCatalog(const Source& source, Link& link) : source_(source), link_(link) {}

  std::vector<std::vector<TablePtr>> find(const std::vector<TableName>& names) override;
  std::vector<TableName> list() override;
  std::vector<TableStatistics> statistics(const std::vector<TableUse>& uses) override;
  TablePtr with_row_identity(const TablePtr& table) override;
  std::shared_ptr<Writer> open_writer(const WriteRequest& request) override;

 private:
  const std::vector<DriverName>& names();
  std::vector<DriverName> called(const TableName& name);

  const Source& source_;
  Link& link_;
  std::optional<std::vector<DriverName>> names_;
  std::string current_schema_;
  std::map<DriverName, TablePtr> tables_;
  std::map<DriverName, std::optional<double>> rows_;
};

}  // namespace dalang::adbc
