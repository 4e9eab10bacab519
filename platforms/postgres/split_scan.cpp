#include "split_scan.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "crew.h"
#include "input_joins.h"
#include "planner_advice.h"
#include "table.h"

namespace dalang::postgres {
namespace {

/// Older servers read the whole table for each range.
constexpr int kFirstVersionWithRangeScans = 140'000;
/// Below this share of a table's rows, an index beats reading it all.
constexpr double kSelectiveShare = 0.05;
constexpr int64_t kMostRanges = 1024;
/// A range covers the same pages of every partition, and the server plans them all again for each.
constexpr int64_t kMostRangesOverChildren = 32;
/// Each of another engine's sessions is sent the text for all ranges.
constexpr int64_t kMostRangesOfOneQuery = 64;
/// Each range takes a round trip. This much of a table takes ten times as long to read as a millisecond of that.
constexpr double kRangeBytesPerRoundTripMs = 6 << 20;
/// Inputs travel with each range, and are hashed again. One of their rows costs as much as reading a few of the
/// table's, so a range should have many more.
constexpr double kRangeRowsPerInputRow = 40;

/// Any other plan would repeat its work for each range.
constexpr std::array kRangePlansOnly = {"SET LOCAL enable_seqscan = off",
                                        "SET LOCAL enable_indexscan = off",
                                        "SET LOCAL enable_bitmapscan = off",
                                        "SET LOCAL enable_nestloop = off",
                                        kNoWorkers,
                                        kNoJit};

/// The scan, if the fragment only filters and projects it, or joins it with arrays by keys that no index serves.
const Scan* only_scan(const Fragment& fragment, const Source& source) {
  const Node* node = fragment.root.get();
  while (!node->is<Scan>()) {
    if (const auto join = as_input_join(*node, fragment, source)) {
      const bool is_hashed = !join->keys.empty() && !join->keys[0].is_indexed;
      const bool is_one_row = join->keys.empty() && fragment.inputs[join->input->slot].estimated_rows <= 1;
      if (!is_hashed && !is_one_row) return nullptr;
      node = node->inputs[1 - join->side].get();
    } else if (node->is<Filter>() || node->is<Project>()) {
      node = node->inputs[0].get();
    } else {
      return nullptr;
    }
  }
  return node->as<Scan>();
}

bool filters_on_an_index(const Fragment& fragment, const Scan& scan) {
  ColumnSet filtered;
  for (const auto& node : post_order(fragment.root)) {
    if (!node->is<Project>()) for_each_expr(node->op, [&](const ExprPtr& expr) { collect_columns(*expr, filtered); });
  }
  for (size_t i = 0; i < scan.columns.size(); ++i) {
    const auto leads = [&](const Index& index) { return index.fields[0] == scan.fields[i]; };
    if (filtered.contains(scan.columns[i].id) && std::ranges::any_of(scan.table->indexes, leads)) return true;
  }
  return false;
}

int64_t ranges_by_size(const PostgresTable& table, const Source& source) {
  return std::min(2 * table.extent.bytes / std::max<int64_t>(source.parallel_read_size, 1), table.extent.pages);
}

/// Ranges are small, so that all connections end at about the same time.
int64_t range_count(const PostgresTable& table, double input_rows, const PostgresDialect& dialect) {
  const Source& source = dialect.source();
  int64_t count = ranges_by_size(table, source);
  double worthwhile = table.extent.rows / (kRangeRowsPerInputRow * input_rows + 1);
  if (!dialect.server().is_local) {
    const double range_bytes = kRangeBytesPerRoundTripMs * dialect.server().round_trip_ms + 1;
    worthwhile = std::min(worthwhile, static_cast<double>(table.extent.bytes) / range_bytes);
  }
  if (input_rows > 0 || !dialect.server().is_local) {
    // As many for each connection.
    const auto connections = static_cast<int64_t>(most_connections(source));
    count = std::min(count, std::max<int64_t>(static_cast<int64_t>(worthwhile) / connections, 1) * connections);
  }
  return std::min(count, table.has_children ? kMostRangesOverChildren : kMostRanges);
}

double rows_of(const HeldInputs& inputs) {
  size_t rows = 0;
  for (const auto& [slot, input] : inputs) rows += input.size();
  return static_cast<double>(rows);
}

/// The last range is open, since the table may have grown.
std::function<std::string(const std::string&)> range_restriction(const PostgresTable& table, int64_t range,
                                                                 int64_t ranges) {
  return [&table, range, ranges](const std::string& alias) {
    const auto start = [&](int64_t index) { return table.extent.pages * index / ranges; };
    std::string from = fmt::format("{}.ctid >= '({},0)'::tid", alias, start(range));
    // A partition that is attached meanwhile would show in the later ranges only.
    if (table.has_children) from += fmt::format(" AND {}.tableoid = ANY ('{}'::oid[])", alias, table.extent.heaps);
    if (range + 1 == ranges) return "(" + from + ")";
    return fmt::format("({} AND {}.ctid < '({},0)'::tid)", from, alias, start(range + 1));
  };
}

std::string lock_sql(const PostgresTable& table) { return fmt::format("SELECT FROM {} LIMIT 0", table.sql); }

/// Null unless reading the fragment's table by ranges is possible, and better than an index.
const PostgresTable* table_to_split(const Fragment& fragment, const PostgresDialect& dialect) {
  const Scan* scan = only_scan(fragment, dialect.source());
  if (scan == nullptr || dialect.server().version < kFirstVersionWithRangeScans) return nullptr;
  const PostgresTable& table = as_postgres(*scan->table);
  const bool is_selective = fragment.estimated_rows < kSelectiveShare * table.extent.rows;
  return table.is_granted && !(is_selective && filters_on_an_index(fragment, *scan)) ? &table : nullptr;
}

class SplitScan {
 public:
  SplitScan(const Fragment& fragment, const HeldInputs& inputs, StageIo& io, const PostgresDialect& dialect, Pool& pool)
      : fragment_(fragment),
        inputs_(inputs),
        io_(io),
        dialect_(dialect),
        pool_(pool),
        table_(as_postgres(*only_scan(fragment, dialect.source())->table)),
        ranges_(range_count(table_, rows_of(inputs), dialect)) {}

  void run() {
    // It also checks the privileges, before a statement fails with a message that says less.
    const std::vector<ResultColumn> columns = range_query(0).columns;
    Crew crew(io_.stop);
    size_t wanted = scan_connections(fragment_, dialect_) - 1;
    const auto hire = [&] {
      for (; wanted > 0 && next_ < ranges_; --wanted) {
        auto spare = pool_.spare();
        if (!spare) return;
        crew.add(std::move(*spare), [&](Connection& own, const Patience& wait) { work(own, wait, columns, [] {}); });
      }
    };
    crew.finish(pool_.for_stage(io_.stop),
                [&](Connection& own, const Patience& wait) { work(own, wait, columns, hire); });
  }

 private:
  Query range_query(int64_t range) const {
    const auto restriction = range_restriction(table_, range, ranges_);
    return write_query(fragment_, dialect_, {.inputs = &inputs_, .restriction = restriction});
  }

  void work(Connection& connection, const Patience& patience, const std::vector<ResultColumn>& columns,
            const std::function<void()>& before_range) {
    connection.defer(kReadOnly);
    for (const char* setting : kRangePlansOnly) connection.defer(setting);
    // Rewriting the table moves its rows. A worker locks it before it takes a range and until none is left, so that
    // cannot happen between two ranges.
    connection.run(lock_sql(table_), patience);
    Decoder decoder(columns, dialect_.source(), io_.output);
    for (int64_t range = next_++; range < ranges_; range = next_++) {
      before_range();
      fetch(range_query(range), connection, decoder, patience);
    }
    decoder.flush();
  }

  const Fragment& fragment_;
  const HeldInputs& inputs_;
  StageIo& io_;
  const PostgresDialect& dialect_;
  Pool& pool_;
  const PostgresTable& table_;
  const int64_t ranges_;
  std::atomic<int64_t> next_ = 0;
};

}  // namespace

size_t scan_connections(const Fragment& fragment, const PostgresDialect& dialect) {
  const PostgresTable* table = table_to_split(fragment, dialect);
  const int64_t ranges = table != nullptr ? range_count(*table, 0, dialect) : 1;
  return ranges < 2 ? 1 : std::min(most_connections(dialect.source()), static_cast<size_t>(ranges));
}

std::optional<ScanRanges> scan_ranges(const Fragment& fragment, const PostgresDialect& dialect, size_t most) {
  const PostgresTable* table = table_to_split(fragment, dialect);
  if (table == nullptr) return std::nullopt;
  const int64_t count =
      std::min({ranges_by_size(*table, dialect.source()), static_cast<int64_t>(most), kMostRangesOfOneQuery});
  if (count < 2) return std::nullopt;
  ScanRanges ranges{lock_sql(*table), {kRangePlansOnly.begin(), kRangePlansOnly.end()}, {}};
  for (int64_t range = 0; range < count; ++range) {
    ranges.restrictions.push_back(range_restriction(*table, range, count));
  }
  return ranges;
}

void run_split_scan(const Fragment& fragment, const HeldInputs& inputs, StageIo& io, const PostgresDialect& dialect,
                    Pool& pool) {
  SplitScan(fragment, inputs, io, dialect, pool).run();
}

}  // namespace dalang::postgres
