#include "calibration.h"

#include <fmt/format.h>
#include <sqlite3.h>

#include "dalang/platform/probes.h"

namespace dalang::sqlite {
namespace {

constexpr SpeedProbe kProbes[] = {
    {Work::Start, 2.6, "SELECT count(*) FROM t AS a JOIN t AS b ON a.k = b.id WHERE a.id = 1"},
    {Work::Scan, 9.4, "SELECT count(*) FROM t WHERE v < 0 OR s = ''"},
    {Work::Lookup, 10.6, "SELECT sum(b.v) FROM t AS a CROSS JOIN t AS b ON b.id = a.k WHERE a.id <= 30000"},
    {Work::Join, 14.3,
     "WITH u AS MATERIALIZED (SELECT k FROM t WHERE id <= 15000) SELECT count(*) FROM u AS a JOIN u AS b USING (k)"},
    {Work::Aggregate, 15.9, "SELECT count(*) FROM (SELECT sum(v) FROM t WHERE id <= 40000 GROUP BY k % 5000)"},
    {Work::Sort, 10.0, "SELECT id FROM t WHERE id <= 30000 ORDER BY k"},
    {Work::Compute, 13.1, "SELECT sum(v * 1.25 * (1 - k % 10 * 0.01)) FROM t WHERE id <= 40000 AND s NOT LIKE '%999%'"},
    {Work::Fetch, 8.7, "SELECT k, v, s FROM t WHERE id <= 60000"},
    {Work::Send, 8.3, "INSERT INTO sent VALUES (?1, ?1, 'some text')"},
};

constexpr auto kSetup =
    "PRAGMA temp_store = MEMORY; PRAGMA journal_mode = OFF; BEGIN;"
    "CREATE TABLE sent (k INTEGER, v REAL, s TEXT);"
    "CREATE TABLE t (id INTEGER PRIMARY KEY, k INTEGER, v REAL, s TEXT);"
    "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100000) "
    "INSERT INTO t SELECT i, i * 7919 % 100003, i * 0.5, 'some text ' || i FROM n";
constexpr int kStarts = 500;
constexpr int kInserts = 25'000;
constexpr int kStepsBetweenChecks = 100'000;

/// A database in memory, which ends with this.
class Scratch {
 public:
  explicit Scratch(std::stop_token stop) : stop_(std::move(stop)) {
    sqlite3* opened = nullptr;
    const int status = sqlite3_open_v2(":memory:", &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
    database_.reset(opened);
    check(status);
    const auto is_stopped = [](void* token) { return static_cast<std::stop_token*>(token)->stop_requested() ? 1 : 0; };
    sqlite3_progress_handler(opened, kStepsBetweenChecks, is_stopped, &stop_);
    execute(kSetup);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  void run(const SpeedProbe& probe) {
    if (probe.work == Work::Send) return insert(probe.sql);
    for (int i = 0; i < (probe.work == Work::Start ? kStarts : 1); ++i) read(probe.sql);
  }

 private:
  using Prepared = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

  int check(int status) const {
    if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) return status;
    if (stop_.stop_requested()) throw Cancelled();
    throw SourceError(fmt::format("SQLite failed in a scratch database: {}", sqlite3_errmsg(database_.get())));
  }

  void execute(const char* sql) { check(sqlite3_exec(database_.get(), sql, nullptr, nullptr, nullptr)); }

  Prepared prepare(std::string_view sql) {
    sqlite3_stmt* statement = nullptr;
    check(sqlite3_prepare_v2(database_.get(), sql.data(), static_cast<int>(sql.size()), &statement, nullptr));
    return {statement, sqlite3_finalize};
  }

  void read(std::string_view sql) {
    const Prepared statement = prepare(sql);
    const int columns = sqlite3_column_count(statement.get());
    while (check(sqlite3_step(statement.get())) == SQLITE_ROW) {
      for (int i = 0; i < columns; ++i) sqlite3_value_type(sqlite3_column_value(statement.get(), i));
    }
  }

  void insert(std::string_view sql) {
    const Prepared statement = prepare(sql);
    for (int i = 0; i < kInserts; ++i) {
      sqlite3_bind_int64(statement.get(), 1, i);
      check(sqlite3_step(statement.get()));
      sqlite3_reset(statement.get());
    }
    execute("DELETE FROM sent");
  }

  std::stop_token stop_;
  std::unique_ptr<sqlite3, decltype(&sqlite3_close_v2)> database_{nullptr, sqlite3_close_v2};
};

}  // namespace

Calibration calibrate(const JobEnvironment& job, std::chrono::milliseconds time) {
  Scratch scratch(job.stop);
  const auto run = [&](const SpeedProbe& probe) { scratch.run(probe); };
  return {.slowness = measure_slowness(kProbes, run, time, job.stop)};
}

}  // namespace dalang::sqlite
