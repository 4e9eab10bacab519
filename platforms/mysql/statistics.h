// The server keeps little about columns, so they are described from a bounded sample of rows.
#pragma once

#include <map>

#include "dalang/platform/catalog.h"
#include "table.h"

namespace dalang::mysql {

class StatisticsReader {
 public:
  StatisticsReader(const Source& source, Link& link) : source_(source), link_(link) {}

  TableStatistics read(const TableUse& use);
  /// Counts the sample's rows that pass the filters.
  std::optional<Cardinality> probe(const FilterProbe& probe);

 private:
  struct Sample {
    /// The values of the primary key's first column that the sample's rows have, or none if they are the first rows.
    std::string keys;
    std::optional<std::pair<double, double>> key_range;
    double rows = 0;
    bool is_whole = false;
    std::map<size_t, ColumnStatistics> columns;
  };

  Sample choose_sample(const MysqlTable& table);
  void describe(const MysqlTable& table, const std::vector<size_t>& fields, Sample& sample);

  const Source& source_;
  Link& link_;
  std::map<TablePath, Sample> samples_;
};

}  // namespace dalang::mysql
