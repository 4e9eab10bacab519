#pragma once

#include "catalog_cache.h"
#include "pool.h"
#include "statistics.h"
#include "write_targets.h"

namespace dalang::postgres {

/// A new backend pays for each system table and operator that it meets, so the queries here are few and plain.
class PostgresCatalog final : public Catalog {
 public:
  PostgresCatalog(const Source& source, Pool& pool, CatalogCache& cache, WriteTargets& targets)
      : source_(source), pool_(pool), cache_(cache), targets_(targets), statistics_(pool, cache) {}

  std::vector<std::vector<TablePtr>> find(const std::vector<TableName>& names) override;
  std::vector<TableName> list() override;
  std::vector<TableStatistics> statistics(const std::vector<TableUse>& uses) override;
  std::vector<std::optional<Cardinality>> probe(const std::vector<FilterProbe>& probes) override;
  TablePtr with_row_identity(const TablePtr& table) override;
  void expect_write(const TablePtr& table) override;
  std::shared_ptr<Writer> open_writer(const WriteRequest& request) override;

  StatisticsReader& statistics_reader() { return statistics_; }

 private:
  const Source& source_;
  Pool& pool_;
  CatalogCache& cache_;
  WriteTargets& targets_;
  StatisticsReader statistics_;
};

}  // namespace dalang::postgres
