// The statistics of the tables that a plan reads, and what its joins add to them.
#pragma once

#include "optimizer/estimate/profile.h"
#include "optimizer/optimizer.h"

namespace dalang {

/// What `known` says of a column of a table with these rows. `key_size` is as in ColumnProfile.
ColumnProfile column_profile(const Type& type, const ColumnStatistics& known, const Cardinality& rows, size_t key_size);

class TableProfiles {
 public:
  /// Fetches the statistics. `nodes` are all of the plan's, in post-order.
  TableProfiles(const Nodes& nodes, const OptimizerOptions& options);

  const TableStatistics& statistics(const SourceTable& table) const { return tables_.at(&table).statistics; }
  /// The scan's rows before its filters.
  Profile whole_table(const Scan& scan);

 private:
  struct Table {
    TableStatistics statistics;
    std::map<size_t, ColumnProfile> columns;  ///< By field, made on first use.
  };

  void correct_foreign_keys(const Nodes& nodes);

  std::map<const SourceTable*, Table> tables_;
};

}  // namespace dalang
