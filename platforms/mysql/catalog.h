#pragma once

#include <map>

#include "dalang/platform/catalog.h"
#include "statistics.h"
#include "transaction.h"

namespace dalang::mysql {

/// A schema is one of the server's databases. A name without one is in the URL's.
class MysqlCatalog final : public Catalog {
 public:
  /// `transaction` may be null.
  MysqlCatalog(const Source& source, Link& link, MysqlTransaction* transaction)
      : source_(source), link_(link), transaction_(transaction), statistics_(source, link) {}

  std::vector<std::vector<TablePtr>> find(const std::vector<TableName>& names) override;
  std::vector<TableName> list() override;
  std::vector<TableStatistics> statistics(const std::vector<TableUse>& uses) override;
  std::vector<std::optional<Cardinality>> probe(const std::vector<FilterProbe>& probes) override;
  TablePtr with_row_identity(const TablePtr& table) override;
  std::shared_ptr<Writer> open_writer(const WriteRequest& request) override;

 private:
  Connection& connection() { return link_.connection(source_.stop); }
  std::vector<std::string> databases_called(const std::string& schema);
  std::vector<std::string> tables_in(const std::string& database);
  void check_column_types(const std::vector<std::string>& tables) const;
  TablePtr table_at(const TablePath& path);

  const Source& source_;
  Link& link_;
  MysqlTransaction* transaction_;
  StatisticsReader statistics_;
  std::map<std::string, std::vector<std::string>> stored_names_;
  std::map<TablePath, TablePtr> tables_;  ///< By where they are stored.
};

}  // namespace dalang::mysql
