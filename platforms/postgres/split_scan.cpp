#include "split_scan.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <thread>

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

/// Any other plan would repeat its work for each range.
constexpr std::string_view kRangePlansOnly =
    "SET LOCAL enable_seqscan = off; SET LOCAL enable_indexscan = off; SET LOCAL enable_bitmapscan = off;"
    "SET LOCAL max_parallel_workers_per_gather = 0; SET LOCAL jit = off;";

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

/// Ranges are small, so that all connections end at about the same time.
int64_t range_count(const PostgresTable& table, const Source& source) {
  const int64_t by_size = 2 * table.extent.bytes / std::max<int64_t>(source.parallel_read_size, 1);
  return std::min({by_size, table.extent.pages, table.has_children ? kMostRangesOverChildren : kMostRanges});
}

class SplitScan {
 public:
  SplitScan(const Fragment& fragment, StageIo& io, const PostgresDialect& dialect, const Source& source, Pool& pool)
      : fragment_(fragment),
        io_(io),
        dialect_(dialect),
        source_(source),
        pool_(pool),
        table_(as_postgres(*only_scan(fragment)->table)),
        columns_(write_query(fragment, dialect, source).columns),
        ranges_(range_count(table_, source)) {}

  void run() {
    const std::stop_callback pass_on(io_.stop, [this] { stop_.request_stop(); });
    const size_t most_helpers = useful_connections(fragment_, source_, pool_.server()) - 1;
    std::vector<std::jthread> helpers;
    work(pool_.for_stage(io_.stop), [&] {
      while (helpers.size() < most_helpers && next_ < ranges_) {
        auto spare = pool_.spare();
        if (!spare) return;
        helpers.emplace_back([this](Lease lease) { work(std::move(lease), [] {}); }, std::move(*spare));
      }
    });
    helpers.clear();
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  /// The last range is open, since the table may have grown.
  std::string range_sql(int64_t range) const {
    const auto start = [&](int64_t index) { return table_.extent.pages * index / ranges_; };
    const auto restriction = [&](const std::string& alias) {
      std::string from = fmt::format("{}.ctid >= '({},0)'::tid", alias, start(range));
      // A partition that is attached meanwhile would show in the later ranges only.
      if (table_.has_children) from += fmt::format(" AND {}.tableoid = ANY ('{}'::oid[])", alias, table_.extent.heaps);
      if (range + 1 == ranges_) return "(" + from + ")";
      return fmt::format("({} AND {}.ctid < '({},0)'::tid)", from, alias, start(range + 1));
    };
    return write_query(fragment_, dialect_, source_, restriction).sql;
  }

  void work(Lease lease, const std::function<void()>& before_range) {
    try {
      const Patience patience{stop_.get_token()};
      // Rewriting the table moves its rows. A worker locks it before it takes a range and until none is left, so that
      // cannot happen between two ranges.
      lease->run(fmt::format("{}{}SELECT FROM {} LIMIT 0", kReadOnly, kRangePlansOnly, table_.sql), patience);
      Decoder decoder(columns_, source_, io_.output);
      for (int64_t range = next_++; range < ranges_; range = next_++) {
        before_range();
        decoder.copy(*lease, "", range_sql(range), patience);
      }
      decoder.flush();
    } catch (...) {
      // The first failure is the cause of the others.
      if (!failed_.exchange(true)) failure_ = std::current_exception();
      stop_.request_stop();
    }
  }

  const Fragment& fragment_;
  StageIo& io_;
  const PostgresDialect& dialect_;
  const Source& source_;
  Pool& pool_;
  const PostgresTable& table_;
  const std::vector<ResultColumn> columns_;
  const int64_t ranges_;

  std::atomic<int64_t> next_ = 0;
  std::stop_source stop_;
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;
};

}  // namespace

size_t useful_connections(const Fragment& fragment, const Source& source, const Server& server) {
  const Scan* scan = only_scan(fragment);
  if (scan == nullptr || server.version < kFirstVersionWithRangeScans) return 1;
  const PostgresTable& table = as_postgres(*scan->table);
  const int64_t ranges = range_count(table, source);
  if (!table.is_granted || ranges < 2) return 1;
  if (fragment.estimated_rows < kSelectiveShare * table.extent.rows && filters_on_an_index(fragment, *scan)) return 1;
  return std::max<size_t>(std::min({source.threads, source.max_connections, static_cast<size_t>(ranges)}), 1);
}

void run_split_scan(const Fragment& fragment, StageIo& io, const PostgresDialect& dialect, const Source& source,
                    Pool& pool) {
  SplitScan(fragment, io, dialect, source, pool).run();
}

}  // namespace dalang::postgres
