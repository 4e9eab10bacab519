#pragma once

#include "file_cache.h"
#include "table.h"

namespace dalang::sqlite {

class SqliteCatalog final : public Catalog {
 public:
  SqliteCatalog(Connection& connection, FileCache& cache, const JobEnvironment& job);

  std::vector<std::vector<TablePtr>> find(const std::vector<TableName>& names) override;
  std::vector<TableName> list() override;
  std::vector<TableStatistics> statistics(const std::vector<TableUse>& uses) override;
  std::vector<std::optional<Cardinality>> probe(const std::vector<FilterProbe>& probes) override;
  TablePtr with_row_identity(const TablePtr& table) override;
  std::shared_ptr<Writer> open_writer(const WriteRequest& request) override;

 private:
  TablePtr find_one(const std::string& name);
  void check_column_types();
  /// All that tables and statistics depend on.
  std::optional<std::string> version();

  Connection& connection_;
  FileCache& cache_;
  bool zone_is_utc_;
  std::string column_types_text_;
  std::vector<ColumnOverride> column_types_;
  bool column_types_checked_ = false;
  std::map<std::string, TablePtr> tables_;     ///< By stored name.
  std::map<const SourceTable*, double> rows_;  ///< As statistics() gave them.
};

}  // namespace dalang::sqlite
