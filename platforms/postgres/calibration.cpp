// The server times the probes by its own clock, so that the link has no part in them.
#include "calibration.h"

#include <fmt/format.h>

#include <algorithm>

#include "connection.h"
#include "dalang/platform/probes.h"

namespace dalang::postgres {
namespace {

/// Fetch and Send convert values as a transfer would, but move none.
constexpr SpeedProbe kProbes[] = {
    {Work::Start, 3.1, "SELECT count(*) FROM (VALUES (1), (2)) a (i) JOIN (VALUES (2), (3)) b (j) ON i = j"},
    {Work::Scan, 15.8,
     "WITH t AS MATERIALIZED (SELECT i, i % 7 AS j, 'some text'::text AS s, i * 2 AS k FROM generate_series(1, 5000) "
     "i) "
     "SELECT count(*) FROM generate_series(1, 40) n WHERE EXISTS (SELECT FROM t WHERE k < -n OFFSET 0)"},
    {Work::Lookup, 13.3,
     "SELECT count((SELECT typlen FROM pg_type WHERE oid = (16 + i % 1000)::oid)) FROM generate_series(1, 15000) i"},
    {Work::Join, 14.1,
     "SELECT count(*) FROM generate_series(1, 50000) a JOIN generate_series(1, 25000) b ON a % 25000 = b"},
    {Work::Aggregate, 14.5,
     "SELECT count(s) FROM (SELECT sum(i) AS s FROM generate_series(1, 60000) i GROUP BY i % 10000) t"},
    {Work::Sort, 15.0,
     "SELECT count(*) FROM (SELECT i FROM generate_series(1, 50000) i ORDER BY i * 7919 % 50021 OFFSET 0) t"},
    {Work::Compute, 17.3,
     "SELECT sum(i * 1.25 * (1 - i % 10 * 0.01)) FROM generate_series(1, 30000) i WHERE i::text NOT LIKE '%999%'"},
    {Work::Fetch, 17.3,
     "SELECT sum(length(record_send(t))) FROM (SELECT i, i::int8 AS j, 12.5 AS d, 'some text'::text AS s "
     "FROM generate_series(1, 30000) i OFFSET 0) t"},
    {Work::Send, 24.6, "SELECT count(*) FROM unnest(('{' || repeat('1234.56,', 60000) || '0}')::numeric[])"},
};
/// What moving a byte over loopback takes of the processors. The costs of transfers count that already.
constexpr double kLoopbackNsPerByte = 0.7;

/// The same plans on every server. It lasts to the end of the transaction, so that a pooler's session stays as it was.
constexpr auto kSetup =
    "BEGIN READ ONLY; SET LOCAL search_path = pg_catalog; SET LOCAL work_mem = '32MB'; SET LOCAL jit = off;"
    "SET LOCAL enable_seqscan = off; SET LOCAL enable_indexscan = on; SET LOCAL enable_bitmapscan = off;"
    "SET LOCAL enable_hashjoin = on; SET LOCAL enable_mergejoin = off; SET LOCAL enable_nestloop = off;"
    "SET LOCAL enable_hashagg = on; SET LOCAL parallel_setup_cost = 0; SET LOCAL parallel_tuple_cost = 0";
/// Its two columns tell it from the probes, which have one.
constexpr auto kClock = "SELECT date_part('epoch', clock_timestamp() - now()) * 1000, 0;";

constexpr int kStarts = 100;
constexpr auto kPiece = "SELECT count(*) FROM (SELECT generate_series(1, 400000) AS i) t WHERE i % 7 = 0";
/// The server gives a UNION ALL one more worker for each doubling of its branches, so more would take too long.
constexpr size_t kMostProcesses = 5;

/// Longer than deflate's window, so that a tunnel that compresses gains about as much as it does on real data.
constexpr int64_t kRowBytes = 33 << 10;
constexpr int64_t kMostBytes = 1024 * kRowBytes;
/// A transfer must last so long, and so many round trips, for its time to be that of the bandwidth.
constexpr double kLongTransferMs = 150;
constexpr double kLongTransferTrips = 8;

std::string repeated(std::string_view sql, size_t times, std::string_view separator) {
  std::string all(sql);
  for (size_t i = 1; i < times; ++i) all.append(separator).append(sql);
  return all;
}

class Calibrator {
 public:
  explicit Calibrator(const Source& source) : patience_{source.stop}, connection_(source, kSetup) {}

  std::map<Work, double> slowness(std::chrono::milliseconds time) {
    std::vector<std::string> parts;
    for (const SpeedProbe& probe : kProbes) {
      parts.push_back(repeated(probe.sql, probe.work == Work::Start ? kStarts : 1, ";"));
    }
    return slowness_of(kProbes, least_server_times(parts, time));
  }

  /// The branches of a UNION ALL go to as many workers as the server gives one query.
  double cores(std::chrono::milliseconds time) {
    const int64_t workers = connection_.run("SHOW max_parallel_workers_per_gather", patience_).at(0).integer(0, 0);
    const size_t processes = std::min(static_cast<size_t>(workers) + 1, kMostProcesses);
    if (processes == 1) return 1;
    const std::string all = fmt::format("SELECT count(*) FROM ({}) t", repeated(kPiece, 2 * processes, " UNION ALL "));
    const std::vector<double> times = least_server_times({kPiece, all}, time);
    return speed_up(times[0], times[1] / 2, processes);
  }

  double round_trip_ms(std::chrono::milliseconds time) {
    const auto pass = [&] { return std::vector{milliseconds_of([&] { connection_.run("SELECT", patience_); })}; };
    return least_times(pass, time, patience_.stop)[0];
  }

  /// The transfers grow until one is long enough, so that a slow link is not given more than it can carry in `time`.
  double ns_per_byte(double round_trip_ms, std::chrono::milliseconds time) {
    const auto deadline = Clock::now() + time;
    const double wanted_ms = std::max(kLongTransferMs, kLongTransferTrips * round_trip_ms);
    int64_t bytes = kRowBytes;
    const auto transfer = [&] { return std::max(download_ms(bytes) - round_trip_ms, 0.0); };
    double ms = transfer();
    while (ms < wanted_ms && bytes < kMostBytes && Clock::now() < deadline) {
      bytes = std::min(bytes * (ms < wanted_ms / 8 ? 8 : 2), kMostBytes);
      ms = transfer();
    }
    if (const auto now = Clock::now(); now < deadline) {
      const auto left = std::min(std::chrono::duration_cast<std::chrono::milliseconds>(deadline - now), time / 2);
      ms = std::min(ms, least_times([&] { return std::vector{transfer()}; }, left, patience_.stop)[0]);
    }
    return ms * 1e6 / static_cast<double>(bytes);
  }

 private:
  /// A pass over all parts takes one round trip.
  std::vector<double> least_server_times(const std::vector<std::string>& parts, std::chrono::milliseconds time) {
    std::string sql = kClock;
    for (const auto& part : parts) sql += fmt::format("{};{}", part, kClock);
    const auto pass = [&] {
      std::vector<double> times;
      std::optional<double> last;
      for (const Result& result : connection_.run(sql, patience_)) {
        if (result.columns() != 2) continue;
        if (last) times.push_back(result.real(0, 0) - *last);
        last = result.real(0, 0);
      }
      return times;
    };
    return least_times(pass, time, patience_.stop);
  }

  /// The server makes one row of random digits, which takes it next to no time, and then only copies that.
  double download_ms(int64_t bytes) {
    const std::string sql = fmt::format(
        "COPY (SELECT (SELECT rpad(string_agg(random()::text, ''), {})::bytea FROM generate_series(1, {})) "
        "FROM generate_series(1, {})) TO STDOUT (FORMAT binary)",
        kRowBytes, kRowBytes / 18, bytes / kRowBytes);
    return milliseconds_of([&] { connection_.copy_out(sql, patience_, [](std::string_view) {}); });
  }

  Patience patience_;
  Connection connection_;
};

}  // namespace

Calibration calibrate(const Source& source, std::chrono::milliseconds time) {
  Calibrator calibrator(source);
  Calibration calibration{.slowness = calibrator.slowness(time / 3), .cores = calibrator.cores(time / 6)};
  calibration.round_trip_ms = calibrator.round_trip_ms(time / 6);
  const double processors_ns = kLoopbackNsPerByte * calibration.slowness.at(Work::Fetch);
  calibration.network_ns_per_byte =
      std::max(calibrator.ns_per_byte(*calibration.round_trip_ms, time / 3) - processors_ns, 0.0);
  return calibration;
}

}  // namespace dalang::postgres
