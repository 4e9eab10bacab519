// Statistics from a bounded sample of a table's pages, for when the server's own are missing or out of date.
#pragma once

#include <map>

#include "connection.h"
#include "dalang/platform/catalog.h"
#include "table.h"

namespace dalang::postgres {

/// SQL that tells the page of a row in a table that stands alone after FROM.
constexpr std::string_view kPageOfRow = "substr(tidsend(ctid), 1, 4)";
/// The table with a share of its pages, which are the same each time.
std::string sampled_table_sql(const PostgresTable& table, double share);

class TableSample {
 public:
  /// Nothing if the table cannot be sampled cheaply. Its extent must be known.
  static std::optional<TableSample> of(const TableUse& use, const Server& server);

  std::string sql() const;
  bool is_whole() const { return share_ >= 1; }
  // These read the result.
  Cardinality rows(const Result& sample) const;
  /// By field.
  std::map<size_t, ColumnStatistics> columns(const Result& sample) const;

 private:
  struct SampledColumn {
    size_t field;
    bool has_values;  ///< Otherwise only their sizes.
  };

  const PostgresTable* table_ = nullptr;
  double pages_ = 0;  ///< Of all its heaps.
  double share_ = 1;
  std::vector<SampledColumn> columns_;
};

}  // namespace dalang::postgres
