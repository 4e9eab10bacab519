#include "calibration.h"

#include <fmt/format.h>

#include "dalang/platform/probes.h"

namespace dalang::duck {
namespace {

constexpr SpeedProbe kProbes[] = {
    {Work::Start, 9.7, "SELECT count(*) FROM (VALUES (1), (2)) a (i) JOIN (VALUES (2), (3)) b (j) ON i = j"},
    {Work::Scan, 2.3, "SELECT count(*) FROM t WHERE k + id < 0 OR d::DOUBLE < -k OR strlen(s) = 0"},
    {Work::Join, 8.5, "SELECT count(*) FROM t JOIN (SELECT k * 64 AS j FROM t WHERE id < 50000) ON id * 64 = j"},
    {Work::Aggregate, 8.5, "SELECT sum(n) FROM (SELECT sum(d) AS n FROM t GROUP BY k % 20000 * 1000003)"},
    {Work::Sort, 11.7, "SELECT sum(id) FROM (SELECT id FROM t WHERE id < 150000 ORDER BY k OFFSET 1)"},
    {Work::Compute, 12.4, "SELECT sum(d * 1.25 * (1 - k % 10 * 0.01)) FROM t WHERE id < 80000 AND s NOT LIKE '%9_9%'"},
    {Work::Fetch, 16.4, "SELECT id, k, d, s FROM t"},
    {Work::Send, 6.4, "SELECT max(id + k), max(d), max(strlen(s)) FROM "},
};

constexpr auto kSetup =
    "CREATE TABLE t AS SELECT i AS id, i * 7919 % 400009 AS k, (i % 10000)::DECIMAL(12, 2) AS d, "
    "'some text ' || i AS s FROM range(400000) r (i)";
constexpr int64_t kScratchBytes = 256 << 20;
constexpr int kStarts = 20;
/// One thread runs each branch of a UNION ALL of these.
constexpr auto kPiece = "SELECT sum(hash(i) % 7) FROM range(4000000) r (i)";

/// What Fetch gives and Send takes.
class Kept final : public BatchSink, public BatchReader {
 public:
  void push(Batch batch) override { batches_.push_back(std::move(batch)); }
  void declare(std::vector<Field> /*fields*/) override {}
  std::optional<Batch> next() override {
    if (batches_.empty()) return std::nullopt;
    Batch batch = std::move(batches_.back());
    batches_.pop_back();
    return batch;
  }

 private:
  std::vector<Batch> batches_;
};

/// In a database of its own, which has one thread and which no job sees.
std::map<Work, double> slowness(const JobEnvironment& job, std::chrono::milliseconds time) {
  const auto database = EmbeddedDatabase::open({1, kScratchBytes, job.settings.text("temp.directory")});
  const auto connection = database->connect("UTC", job.stop);
  connection->execute(kSetup);
  auto kept = std::make_shared<Kept>();
  const auto input = database->add_input({connection->describe("FROM t"), [&] { return kept; }});
  const auto run = [&](const SpeedProbe& probe) {
    const std::string sql = std::string(probe.sql) + (probe.work == Work::Send ? input->sql() : "");
    if (probe.work == Work::Fetch) return connection->stream(sql, *kept);
    for (int i = 0; i < (probe.work == Work::Start ? kStarts : 1); ++i) connection->execute(sql);
  };
  return measure_slowness(kProbes, run, time, job.stop);
}

double cores(EmbeddedDatabase& database, const JobEnvironment& job, std::chrono::milliseconds time) {
  const auto connection = database.connect("UTC", job.stop);
  const auto run = [&](size_t pieces) {
    std::string sql = kPiece;
    for (size_t i = 1; i < pieces; ++i) sql += fmt::format(" UNION ALL {}", kPiece);
    connection->execute(fmt::format("SELECT sum(n) FROM ({}) t (n)", sql));
  };
  return measure_speed_up(static_cast<size_t>(job.settings.count("threads")), run, time, job.stop);
}

}  // namespace

Calibration calibrate(EmbeddedDatabase& database, const JobEnvironment& job, std::chrono::milliseconds time) {
  return {.slowness = slowness(job, time * 2 / 3), .cores = cores(database, job, time / 3)};
}

}  // namespace dalang::duck
