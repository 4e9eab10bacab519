#pragma once

#include "catalog_cache.h"
#include "dalang/platform/table_write.h"
#include "pool.h"
#include "statistics.h"

namespace dalang::postgres {

/// A new backend pays for each system table and operator that it meets, so the queries here are few and plain.
class PostgresCatalog final : public Catalog {
 public:
  PostgresCatalog(const Source& source, Pool& pool, CatalogCache& cache)
      : source_(source), pool_(pool), cache_(cache), statistics_(pool, cache) {}

  std::vector<std::vector<TablePtr>> find(const std::vector<TableName>& names) override;
  std::vector<TableName> list() override;
  std::vector<TableStatistics> statistics(const std::vector<TableUse>& uses) override;
  std::vector<std::optional<Cardinality>> probe(const std::vector<FilterProbe>& probes) override;
  std::unique_ptr<TableWriter> writer(const TableName& name, const std::vector<Field>& fields, WriteMode mode) override;

  StatisticsReader& statistics_reader() { return statistics_; }

 private:
  const Source& source_;
  Pool& pool_;
  CatalogCache& cache_;
  StatisticsReader statistics_;
  std::weak_ptr<WriteTransaction> writes_;
};

}  // namespace dalang::postgres
