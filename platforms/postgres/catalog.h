#pragma once

#include "dalang/platform/table_write.h"
#include "pool.h"

namespace dalang::postgres {

/// A new backend pays for each system table and operator that it meets, so the queries here are few and plain.
class PostgresCatalog final : public Catalog {
 public:
  PostgresCatalog(const Source& source, Pool& pool) : source_(source), pool_(pool) {}

  std::vector<std::vector<TablePtr>> find(const std::vector<TableName>& names) override;
  std::vector<TableName> list() override;
  std::vector<TableStatistics> statistics(const std::vector<TableUse>& uses) override;
  std::unique_ptr<TableWriter> writer(const TableName& name, const std::vector<Field>& fields, WriteMode mode) override;

 private:
  const Source& source_;
  Pool& pool_;
  std::weak_ptr<WriteTransaction> writes_;
};

/// A constant of type `name[]`.
std::string name_array(const std::set<std::string>& names);

}  // namespace dalang::postgres
