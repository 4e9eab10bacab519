// What a context remembers of a source's tables between jobs. It holds data values, so it is never stored.
#pragma once

#include <map>
#include <mutex>

#include "connection.h"
#include "dalang/platform/statistics.h"
#include "table.h"

namespace dalang::postgres {

/// A table's fingerprint: figures that the server keeps anyway, and that change when its rows or statistics do.
struct TableState {
  double counted_rows = 0;  ///< By the last ANALYZE, VACUUM or CREATE INDEX. Not positive if there was none.
  double counted_pages = 0;
  int64_t file = 0;
  int64_t bytes = 0;
  int64_t analyses = 0;
  double changed_rows = 0;  ///< Since the last ANALYZE.
};

struct KnownColumn {
  ColumnStatistics statistics;
  bool has_values = false;  ///< Whether its common values and bounds were asked for.
};

struct KnownTable {
  std::map<size_t, KnownColumn> columns;  ///< By field.
  std::optional<Cardinality> sampled_rows;
};

/// Many threads may use it.
class CatalogCache {
 public:
  /// Nothing if the table has changed since.
  std::optional<KnownTable> find(const PostgresTable& table, const TableState& state) const;
  /// Adds to what is known of the same state of the table, or replaces what is known of another.
  void add(const PostgresTable& table, const TableState& state, const KnownTable& known);
  /// Whether a table of that name, in lower case, may be known.
  bool has(const std::string& relation) const;

  /// What an earlier look-up of these names went on to ask about types. The answers decide how values are read, so they
  /// are not kept; but the next look-up can ask at once.
  Statements type_queries(const std::set<std::string>& names) const;
  void note_type_queries(const std::set<std::string>& names, const Statements& queries);

 private:
  struct Entry {
    std::string relation;
    std::string definition;
    std::vector<Type> types;  ///< A job's settings choose them.
    TableState state;
    Clock::time_point time;
    KnownTable known;

    bool holds_for(const PostgresTable& table, const TableState& now) const;
  };

  mutable std::mutex mutex_;
  std::map<uint32_t, Entry> entries_;
  std::map<std::set<std::string>, Statements> type_queries_;
};

}  // namespace dalang::postgres
