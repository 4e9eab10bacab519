#include "probe.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "catalog_text.h"
#include "checks.h"
#include "dalang/sqlgen/writer.h"
#include "dalang/text.h"
#include "dialect.h"
#include "sample.h"

namespace dalang::postgres {
namespace {

/// Planning a probe's statements.
constexpr double kFixedMs = 1;
/// Both passes over a sample together. Its pages are scattered, and seldom in the server's own buffers.
constexpr double kPageMs = 0.015;
constexpr double kRowMs = 0.0003;
constexpr double kFewestPages = 24;
constexpr double kMostPages = 1000;
/// A sample whose passing rows are on fewer pages only bounds their number.
constexpr double kTellingPages = 5;
/// If no page of a sample has a property, then at 95% confidence fewer than this many had it to expect.
constexpr double kUnseenPages = 3;
constexpr double kConfidence = 0.9;

struct PlannedProbe {
  size_t position;
  const Scan* scan;
  double share;  ///< Of the table's pages. 0 if only the server's planner is asked.
};

/// Selects `output`, if any, from the rows that pass.
std::string filtered_sql(Scan scan, const std::optional<Column>& output, const Dialect& dialect) {
  std::vector<Computed> computed;
  if (output) computed.push_back({{output->id + 1, output->type, output->name}, make_ref(*output)});
  return write_sql(with_checks(make_project(std::move(computed), make_node(std::move(scan)))).root, dialect, {}).sql;
}

/// Counts the rows that pass on each page that has any. The sample stands in for the table, with one more column.
std::string passing_rows_sql(Scan scan, double share, const Dialect& dialect) {
  auto sample = std::make_shared<PostgresTable>(as_postgres(*scan.table));
  std::set<std::string> names;
  for (const size_t field : scan.fields) names.insert(sample->column_sql(field));
  // No user's column has the name of a system column.
  Column page{0, TypeId::Blob, "cmin"};
  names.insert(fmt::format("{} AS {}", kPageOfRow, page.name));
  sample->sql =
      fmt::format("(SELECT {} FROM {})", join({names.begin(), names.end()}, ", "), sampled_table_sql(*sample, share));

  for (const auto& column : scan.columns) page.id = std::max(page.id, column.id + 1);
  scan.columns.push_back(page);
  scan.fields.push_back(sample->fields.size());
  sample->fields.push_back({page.name, page.type});
  sample->stored.emplace_back();
  scan.table = sample;
  return fmt::format("SELECT count(*) FROM ({}) passing(page) GROUP BY page", filtered_sql(scan, page, dialect));
}

double affordable_share(const PostgresTable& table, double worth_ms) {
  // The partitions of a table would all give the pages with the same numbers.
  if (!table.is_heap || !table.is_granted || table.extent.pages == 0) return 0;
  const auto pages = static_cast<double>(table.extent.pages);
  const double affordable = (worth_ms - kFixedMs) / (kPageMs + kRowMs * table.extent.rows / pages);
  return std::min(std::clamp(affordable, kFewestPages, kMostPages) / pages, 1.0);
}

Cardinality from_planner(const PostgresTable& table, double rows) {
  // Nothing says that the server knows anything about a foreign table.
  return table.is_foreign ? Cardinality::about(rows, 10, 0.5) : Cardinality::about(rows, 4, 0.7);
}

/// How many rows pass on a page if any does, judging by the order in which the filters' columns are stored.
double rows_passing_together(const Scan& scan, const StatisticsReader& statistics) {
  const PostgresTable& table = as_postgres(*scan.table);
  ColumnSet filtered;
  for (const auto& filter : scan.filters) collect_columns(*filter, filtered);
  double clustering = 0;
  for (size_t i = 0; i < scan.columns.size(); ++i) {
    if (filtered.contains(scan.columns[i].id)) {
      clustering = std::max(clustering, statistics.clustering(table, scan.fields[i]));
    }
  }
  return std::max(clustering * clustering * table.extent.rows / static_cast<double>(table.extent.pages), 1.0);
}

Cardinality from_sample(const PlannedProbe& plan, double planned, double sampled, const Result& pages,
                        double together) {
  const PostgresTable& table = as_postgres(*plan.scan->table);
  double passed = 0;
  double squares = 0;
  for (int row = 0; row < pages.rows(); ++row) {
    passed += pages.real(row, 0);
    squares += pages.real(row, 0) * pages.real(row, 0);
  }
  if (plan.share >= 1) return Cardinality::exact(passed);

  // Pages are drawn, not rows, so the error is that of the pages' counts.
  const double scale = table.extent.rows / sampled;
  const double drawn_pages = std::max<double>(static_cast<double>(table.extent.pages) / scale, pages.rows());
  const double error = 2 * std::sqrt(std::max(squares - passed * passed / drawn_pages, 0.0) * (1 - plan.share));
  const double unseen = kUnseenPages * (passed > 0 ? passed / pages.rows() : together);
  const double low = std::max((passed - error) * scale, passed);
  const double high = std::min((passed + std::max(error, unseen)) * scale, table.extent.rows);
  if (pages.rows() >= kTellingPages) return {passed * scale, low, std::max(high, passed * scale), kConfidence};
  // The planner's estimate stands as far as the sample makes it likely.
  const double most_likely = std::max(passed, unseen / (2 * kUnseenPages)) * scale;
  const double expected = std::clamp(planned, most_likely * pages.rows() / kTellingPages, most_likely);
  return {expected, std::min(low, expected), std::max(high, expected), kConfidence};
}

}  // namespace

std::vector<std::optional<Cardinality>> probe_filters(const std::vector<FilterProbe>& probes,
                                                      const StatisticsReader& statistics, const Source& source,
                                                      Pool& pool) {
  std::vector<std::optional<Cardinality>> found(probes.size());
  if (probes.empty()) return found;
  const PostgresDialect dialect(source, pool.server());
  std::vector<PlannedProbe> plans;
  std::vector<Pool::Attempt> attempts;
  double worth_ms = 0;
  for (size_t i = 0; i < probes.size(); ++i) {
    const Scan& scan = *probes[i].scan;
    if (probes[i].worth_ms < kFixedMs || sql_refusal(*make_node(scan), dialect)) continue;
    worth_ms += probes[i].worth_ms;
    const PostgresTable& table = as_postgres(*scan.table);
    const double share = affordable_share(table, probes[i].worth_ms);
    Statements statements{"EXPLAIN " + filtered_sql(scan, std::nullopt, dialect)};
    if (share > 0) {
      statements.push_back("SELECT count(*) FROM " + sampled_table_sql(table, share));
      statements.push_back(passing_rows_sql(scan, share, dialect));
    }
    // The limit is for a cold disk or a slow filter. It is wide, so that a busy server does not change the plan.
    const std::chrono::milliseconds limit{std::lround(std::clamp(10 * probes[i].worth_ms, 500.0, 5000.0))};
    attempts.push_back({std::move(statements), limit});
    plans.push_back({i, &scan, share});
  }
  if (worth_ms < pool.server().round_trip_ms) return found;

  const auto results = pool.attempt(attempts);
  for (size_t i = 0; i < plans.size(); ++i) {
    if (results[i].empty()) continue;
    const PlannedProbe& plan = plans[i];
    const double planned = parse_plan(results[i][0].bytes(0, 0)).rows;
    const double sampled = plan.share > 0 ? results[i].at(1).real(0, 0) : 0;
    if (sampled > 0 || plan.share >= 1) {
      found[plan.position] =
          from_sample(plan, planned, sampled, results[i].at(2), rows_passing_together(*plan.scan, statistics));
    } else {
      found[plan.position] = from_planner(as_postgres(*plan.scan->table), planned);
    }
  }
  return found;
}

}  // namespace dalang::postgres
