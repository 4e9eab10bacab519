#include "filter_probe.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/plan/effects.h"
#include "dalang/sqlgen/writer.h"
#include "dialect.h"
#include "index_search.h"
#include "sample.h"

namespace dalang::sqlite {
namespace {

constexpr double kSampledRowsPerMs = 250;
constexpr double kFewestSampledRows = 100;
constexpr double kMostSampledRows = 4000;
/// A scan passes so many rows in the time of one sampled row.
constexpr double kScannedPerSampled = 8;
constexpr double kStepsPerScannedRow = 12;
/// For a file that is not in memory, where each sampled row is a read.
constexpr auto kLongestSample = std::chrono::milliseconds(500);

bool filters_an_index(const Scan& scan, const SqliteTable& table) {
  ColumnSet filtered;
  for (const ExprPtr& filter : scan.filters) collect_columns(*filter, filtered);
  for (size_t i = 0; i < scan.columns.size(); ++i) {
    if (filtered.contains(scan.columns[i].id) && table.storage[scan.fields[i]].searchable) return true;
  }
  return false;
}

class Prober {
 public:
  Prober(Connection& connection, const Scan& scan, bool zone_is_utc)
      : connection_(connection),
        table_(static_cast<const SqliteTable&>(*scan.table)),
        node_(make_node(scan, {}, {})),
        dialect_(zone_is_utc, /*unusual_text=*/false) {
    dialect_.set_utf8(connection.is_utf8());
  }

  bool can_write() const { return !sql_refusal(*node_, dialect_); }

  std::optional<Cardinality> count(double steps) {
    const auto bounds = [&](const Scan& scan, const std::string& alias) {
      return RangeSearch(connection_, dialect_).conditions(scan, alias);
    };
    const std::string rows = write_sql(node_, dialect_, {.restrict_scan = bounds}).sql;
    const auto found = connection_.integer_within("SELECT count(*) FROM (" + rows + ")", static_cast<int64_t>(steps));
    return found ? std::optional(Cardinality::exact(static_cast<double>(*found))) : std::nullopt;
  }

  std::optional<Cardinality> sample(int rows, double table_rows) {
    if (table_.rowid.empty()) return std::nullopt;
    const auto one_row = [&](const Scan&, const std::string& alias) {
      return fmt::format("({}.{} = ?1)", alias, table_.rowid);
    };
    const std::vector<int64_t> starts = spread_rowids(connection_, table_, rows).probes;
    Statement next = connection_.prepare(
        fmt::format("SELECT {0} FROM {1} WHERE {0} >= ? ORDER BY {0} LIMIT 1", table_.rowid, table_.from()));
    Statement test = connection_.prepare(write_sql(node_, dialect_, {.restrict_scan = one_row}).sql);
    const auto deadline = Connection::Clock::now() + kLongestSample;
    std::optional<int64_t> previous;
    double tried = 0;
    double hits = 0;
    for (const int64_t start : starts) {
      if (Connection::Clock::now() > deadline) return std::nullopt;
      next.reset();
      sqlite3_bind_int64(next.handle(), 1, start);
      if (!next.step() || previous == next.integer(0)) continue;
      previous = next.integer(0);
      test.reset();
      sqlite3_bind_int64(test.handle(), 1, *previous);
      hits += test.step() ? 1 : 0;
      ++tried;
    }
    // Rowids in a few far clusters make the probes land on the same rows.
    return tried >= rows / 2.0 ? std::optional(scaled_up(hits, tried, table_rows)) : std::nullopt;
  }

 private:
  Connection& connection_;
  const SqliteTable& table_;
  NodePtr node_;
  SqliteDialect dialect_;
};

}  // namespace

std::optional<Cardinality> probe_filters(Connection& connection, const FilterProbe& probe, double table_rows,
                                         bool zone_is_utc) {
  const Scan& scan = *probe.scan;
  const auto& table = static_cast<const SqliteTable&>(*scan.table);
  const double rows = std::min(probe.worth_ms * kSampledRowsPerMs, kMostSampledRows);
  const auto varies = [](const ExprPtr& filter) { return is_volatile(*filter); };
  if (table.is_computed || std::ranges::any_of(scan.filters, varies)) return std::nullopt;
  const double scanned = rows * kScannedPerSampled;
  try {
    Prober prober(connection, scan, zone_is_utc);
    if (!prober.can_write()) return std::nullopt;
    if (table_rows <= scanned || filters_an_index(scan, table)) {
      if (const auto counted = prober.count(scanned * kStepsPerScannedRow)) return counted;
    }
    if (rows < kFewestSampledRows) return std::nullopt;
    return prober.sample(static_cast<int>(std::min(rows, table_rows)), table_rows);
  } catch (const DataError&) {  // The job may never read that row.
    return std::nullopt;
  }
}

}  // namespace dalang::sqlite
