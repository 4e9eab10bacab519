#pragma once

#include <span>

#include "catalog_cache.h"
#include "dalang/platform/catalog.h"
#include "pool.h"

namespace dalang::postgres {

/// Gets one job's statistics: from the context's cache, else from the server's planner, else from a sample.
class StatisticsReader {
 public:
  StatisticsReader(Pool& pool, CatalogCache& cache) : pool_(pool), cache_(cache) {}

  /// What to ask along with the look-up of these names, where that is likely to spare read() its round trip.
  Statements early_statements(const std::vector<TableName>& names, const Server& server) const;
  /// Takes over their results.
  void take_early_results(std::span<Result> results);

  std::vector<TableStatistics> read(const std::vector<TableUse>& uses);
  /// Gives their extents to the tables that read() has not seen, as those of a pinned plan. It reads no rows.
  void measure(const std::vector<TablePtr>& tables);
  /// What read() has found, or 0.
  double clustering(const PostgresTable& table, size_t field) const;

 private:
  struct Reading;

  void take_states(const Result& rows);
  /// Tries the cache, if the table's state is known.
  void recall(Reading& reading) const;
  const Result* early_columns(const TableUse& use) const;
  /// Gives the result that the readings' columns point to.
  std::vector<Result> ask_server(std::vector<Reading>& readings);
  void sample(std::vector<Reading>& readings);

  Pool& pool_;
  CatalogCache& cache_;
  std::set<TablePtr> measured_;
  std::map<uint32_t, TableState> states_;
  std::map<uint32_t, std::shared_ptr<const Result>> early_columns_;
  std::map<std::pair<uint32_t, size_t>, double> clustering_;
};

}  // namespace dalang::postgres
