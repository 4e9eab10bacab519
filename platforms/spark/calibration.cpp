// Each probe gives every core the same work, so its time is that of one core however wide the cluster is.
#include "calibration.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "cluster.h"
#include "costs.h"
#include "dalang/platform/probes.h"
#include "dalang/timed_stop.h"

namespace dalang::spark {
namespace {

using Clock = std::chrono::steady_clock;
using Time = std::chrono::milliseconds;

struct ClusterProbe {
  Work work;
  int64_t rows;          ///< For each core.
  double row_ns;         ///< What the built-in costs say.
  double shuffles;       ///< Besides that of its last aggregate.
  std::string_view sql;  ///< {0} is a table of that many rows for each core.
};

constexpr std::string_view kSmallQuery = "SELECT sum(id) FROM range(0, 2, 1, 2)";
constexpr ClusterProbe kProbes[] = {
    {Work::Compute, 1'000'000, 3 * kProfile.decimal_step + 2 * kProfile.text_step + kProfile.aggregate_row, 0,
     "SELECT sum(CAST(id AS DECIMAL(15,2)) * 1.25) FROM {0} WHERE CAST(id AS STRING) NOT LIKE '%999%'"},
    {Work::Aggregate, 400'000, kProfile.group_row + kProfile.new_group / 2 + 2 * kProfile.aggregate_row, 1,
     "SELECT max(s) FROM (SELECT sum(id) AS s FROM {0} GROUP BY id DIV 2)"},
    {Work::Join, 400'000, kProfile.hash_build + kProfile.hash_probe + kProfile.join_output, 2,
     "SELECT /*+ SHUFFLE_HASH(b) */ count(*) FROM {0} a JOIN {0} b ON a.id + 1 = b.id + 2"},
    {Work::Sort, 300'000, 18 * kProfile.sort_comparison + kProfile.window_row, 1,
     "SELECT max(n) FROM (SELECT row_number() OVER (PARTITION BY id % 9973 ORDER BY hash(id)) AS n FROM {0})"},
};
/// A probe's time is the difference of two, so noise can make it absurd.
constexpr double kLeastSlowness = 0.2;
constexpr double kMostSlowness = 50;
/// The module is loaded by now.
constexpr double kLoadingMs = 50;

constexpr size_t kFirstBytes = 64 << 10;
constexpr size_t kMostBytes = 32 << 20;
constexpr double kLongTransferMs = 200;
/// What the two ends take of the processors for a byte. The costs of transfers count that already.
constexpr double kProcessorsNsPerByte = 6;

class Calibrator {
 public:
  Calibrator(const ClientOptions& options, std::stop_token stop) : options_(options), stop_(std::move(stop)) {}

  /// A new session, up to its first result. A server's very first query takes far longer than any later session's.
  double first_query_ms(Time time) {
    const auto pass = [&] {
      client_ = make_client(options_);
      return std::vector{milliseconds_of([&] {
        width_ = client_->width(stop_);
        client_->configure({{"spark.sql.shuffle.partitions", std::to_string(2 * width_)}}, stop_);
        run(std::string(kSmallQuery), stop_);
      })};
    };
    return least_times(pass, time, stop_)[0];
  }

  int64_t width() const { return width_; }

  double small_query_ms(Time time) {
    return least_ms([&] { run(std::string(kSmallQuery), stop_); }, time);
  }

  double round_trip_ms(Time time) {
    return least_ms([&] { client_->setting("spark.sql.ansi.enabled", stop_); }, time);
  }

  /// The transfers grow until one is long enough, so that a slow link is not given more than it can carry in `time`.
  double ns_per_byte(Time time) {
    const auto deadline = Clock::now() + time;
    const double empty_ms = std::min(upload_ms(1), upload_ms(1));
    size_t bytes = kFirstBytes;
    double ms = upload_ms(bytes) - empty_ms;
    while (ms < kLongTransferMs && bytes < kMostBytes && Clock::now() < deadline) {
      bytes = std::min(bytes * (ms < kLongTransferMs / 8 ? 8 : 2), kMostBytes);
      ms = upload_ms(bytes) - empty_ms;
    }
    return std::max(ms * 1e6 / static_cast<double>(bytes) - kProcessorsNsPerByte, 0.0);
  }

  /// Of the probes that end by the deadline, which on a busy cluster may be none.
  std::map<Work, double> slowness(double small_query_ms, Clock::time_point deadline) {
    std::map<Work, double> slowness;
    const TimedStop timed(std::chrono::duration_cast<Time>(deadline - Clock::now()), stop_);
    const double shuffle_ms = small_query_ms * kShuffleMs / (kRunMs + kShuffleMs);
    try {
      // The first pass mostly has the executors compile their loops.
      for (int pass = 0; pass < 3; ++pass) {
        for (const ClusterProbe& probe : kProbes) {
          const std::string table = fmt::format("range(0, {}, 1, {})", probe.rows * width_, width_);
          const double ms = milliseconds_of([&] { run(fmt::format(fmt::runtime(probe.sql), table), timed.token()); });
          const double work_ms = ms - small_query_ms - probe.shuffles * shuffle_ms;
          const double factor = std::clamp(work_ms * 1e6 / (static_cast<double>(probe.rows) * probe.row_ns),
                                           kLeastSlowness, kMostSlowness);
          double& least = slowness.try_emplace(probe.work, factor).first->second;
          least = std::min(least, factor);
        }
      }
    } catch (const Cancelled&) {
      if (stop_.stop_requested()) throw;
    }
    if (slowness.contains(Work::Compute)) slowness[Work::Scan] = slowness[Work::Compute];
    return slowness;
  }

 private:
  void run(std::string sql, const std::stop_token& stop) {
    client_->collect(make_relation(SparkRelation::Query{std::move(sql)}), [](const SharedBytes&) {}, {stop});
  }

  double least_ms(const std::function<void()>& work, Time time) {
    return least_times([&] { return std::vector{milliseconds_of(work)}; }, time, stop_)[0];
  }

  /// Random bytes, so that a tunnel cannot compress them. Only the server gets them, until the session ends.
  double upload_ms(size_t size) {
    std::string bytes(size, '\0');
    std::ranges::generate(bytes, [this] { return static_cast<char>(random_()); });
    return milliseconds_of([&] { client_->add_artifact_bytes(fmt::format("cache/{}", ++uploads_), bytes, stop_); });
  }

  const ClientOptions& options_;
  const std::stop_token stop_;
  std::shared_ptr<Client> client_;
  int64_t width_ = 1;
  std::minstd_rand random_{std::random_device()()};
  int uploads_ = 0;
};

}  // namespace

Calibration calibrate(const ClientOptions& options, Time time, const std::stop_token& stop) {
  const auto deadline = Clock::now() + time;
  Calibrator calibrator(options, stop);
  const double first_ms = calibrator.first_query_ms(time / 6);
  const double small_ms = calibrator.small_query_ms(time / 12);
  Calibration calibration{.cores = static_cast<double>(calibrator.width()),
                          .round_trip_ms = calibrator.round_trip_ms(time / 50),
                          .network_ns_per_byte = calibrator.ns_per_byte(time / 10),
                          .startup_ms = kLoadingMs + std::max(first_ms - small_ms, 0.0)};
  calibration.slowness = calibrator.slowness(small_ms, deadline);
  calibration.slowness[Work::Start] = small_ms / (kRunMs + kShuffleMs);
  return calibration;
}

}  // namespace dalang::spark
