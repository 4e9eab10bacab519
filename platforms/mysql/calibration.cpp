#include "calibration.h"

#include <fmt/format.h>

#include "connection.h"
#include "dalang/platform/probes.h"
#include "errors.h"

namespace dalang::mysql {
namespace {

constexpr SpeedProbe kProbes[] = {
    {Work::Scan, 6.2, "SELECT count(*) FROM dalang_t WHERE v < 0 OR s = ''"},
    {Work::Lookup, 16.7, "SELECT sum(t.v) FROM dalang_u AS u STRAIGHT_JOIN dalang_t AS t ON t.id = u.k"},
    {Work::Join, 17.3, "SELECT count(*) FROM dalang_u AS u STRAIGHT_JOIN dalang_t AS t ON t.k = u.k"},
    {Work::Aggregate, 11.2, "SELECT count(*) FROM (SELECT sum(v) FROM dalang_t GROUP BY k % 5000) AS g"},
    {Work::Sort, 7.5, "SELECT id FROM dalang_t ORDER BY k LIMIT 29990, 10"},
    {Work::Compute, 11.5, "SELECT sum(v * 1.25 * (1 - k % 10 * 0.01)) FROM dalang_t WHERE s NOT LIKE '%999%'"},
    {Work::Fetch, 8.5, "SELECT k, v, s FROM dalang_t"},
};

constexpr std::string_view kSetup[] = {
    "CREATE TEMPORARY TABLE dalang_t (id INT PRIMARY KEY, k INT, v DECIMAL(12,2), s VARCHAR(20)) ENGINE = InnoDB",
    "CREATE TEMPORARY TABLE dalang_u (k INT) ENGINE = InnoDB",
    "INSERT INTO dalang_t WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 199) "
    "SELECT i, i * 7919 % 30011, i * 0.5, CONCAT('some text ', i) "
    "FROM (SELECT a.i * 200 + b.i AS i FROM n AS a, n AS b WHERE a.i < 150) AS numbers",
    "INSERT INTO dalang_u SELECT k FROM dalang_t WHERE id < 10000",
};

constexpr int kLinkBytes = 1'000'000;
/// The share of the time that goes to the link.
constexpr int kLinkShare = 5;

}  // namespace

Calibration calibrate(const Source& source, std::chrono::milliseconds time) {
  Connection connection(source, source.stop);
  const auto run = [&](std::string_view sql) { connection.query(std::string(sql), source.stop); };
  const auto link = least_times(
      [&]() -> std::vector<double> {
        return {milliseconds_of([&] { run("SELECT 1"); }),
                milliseconds_of([&] { run(fmt::format("SELECT REPEAT('x', {})", kLinkBytes)); }),
                milliseconds_of([&] { run(fmt::format("SELECT LENGTH(REPEAT('x', {}))", kLinkBytes)); })};
      },
      time / kLinkShare, source.stop);
  Calibration calibration{.round_trip_ms = link[0]};
  if (!source.url.is_local()) calibration.network_ns_per_byte = std::max(link[1] - link[2], 0.0) * 1e6 / kLinkBytes;
  if (!source.temp_tables) return calibration;
  try {
    for (const std::string_view statement : kSetup) run(statement);
  } catch (const StatementError& error) {
    if (!error.is_denial()) throw;
    return calibration;
  }
  const auto pass = [&] {
    std::vector<double> times;
    for (const SpeedProbe& probe : kProbes) {
      const double ms = milliseconds_of([&] { run(probe.sql); });
      times.push_back(std::max(ms - link[0], ms / 10));
    }
    return times;
  };
  calibration.slowness = slowness_of(kProbes, least_times(pass, time - time / kLinkShare, source.stop));
  return calibration;
}

}  // namespace dalang::mysql
