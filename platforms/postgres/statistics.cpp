#include "statistics.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "catalog_text.h"
#include "column_statistics.h"
#include "dalang/text.h"
#include "sample.h"

namespace dalang::postgres {
namespace {

constexpr double kRowHeaderBytes = 28;
constexpr double kGuessedValueBytes = 24;
/// What the server's planner charges for a row of a plain scan, roughly.
constexpr double kPlainRowCost = 0.03;
/// From this, a round trip takes longer than the statistics of columns that turn out not to be needed.
constexpr double kSlowTripMs = 5;
/// More names than this are a listing, which needs no statistics.
constexpr size_t kMostEarlyNames = 32;
/// The share of a table's rows that must have changed for the server's statistics to be checked.
constexpr double kDoubtfulChange = 0.3;
constexpr std::chrono::seconds kLongestSample{2};
/// Older servers wait for a file to be written before they tell of ANALYZE and of changed rows.
constexpr int kFirstVersionWithQuickCounters = 150'000;

constexpr std::string_view kStates =
    "SELECT oid, reltuples, relpages, relfilenode, pg_relation_size(oid::regclass, 'main'::text), {} "
    "FROM pg_class WHERE {}";
constexpr auto kCounters =
    "pg_stat_get_analyze_count(oid), pg_stat_get_autoanalyze_count(oid), pg_stat_get_mod_since_analyze(oid)";

// No row unless the table and all below it keep their rows in heaps.
constexpr std::string_view kFamilyExtent = R"(
WITH RECURSIVE family(oid) AS (SELECT {}::oid UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = oid)
SELECT sum(bytes), max(bytes) / current_setting('block_size')::int8, array_agg(oid)
FROM family JOIN pg_class USING (oid), pg_relation_size(oid::regclass, 'main') bytes
HAVING bool_and(relkind = 'p' OR (relkind = 'r' AND relam = 2::oid)))";

std::string states_sql(const std::string& condition, const Server& server) {
  return fmt::format(kStates, server.version >= kFirstVersionWithQuickCounters ? kCounters : "0, 0, 0", condition);
}

bool is_compared(const TableUse& use, size_t field) { return std::ranges::count(use.compared, field) > 0; }

double guessed_row_bytes(const SourceTable& table) {
  double bytes = kRowHeaderBytes;
  for (const auto& field : table.fields) {
    bytes += field.type.fixed_bytes() > 0 ? std::min(field.type.fixed_bytes(), 8) : kGuessedValueBytes;
  }
  return bytes;
}

bool was_counted(const TableState& state) { return state.counted_rows > 0 && state.counted_pages > 0; }

/// Rows per page as last counted, times the pages that there are now.
TableStatistics heap_statistics(const TableState& state, const PostgresTable& table, const Server& server) {
  const int64_t pages = state.bytes / server.page_bytes;
  TableStatistics statistics{.bytes = static_cast<double>(state.bytes)};
  if (was_counted(state)) {
    const double growth = static_cast<double>(pages) / state.counted_pages;
    statistics.rows = Cardinality::about(std::max(state.counted_rows * growth, 1.0), growth == 1 ? 1.1 : 1.5, 0.9);
  } else {
    statistics.rows = Cardinality::about(std::max(statistics.bytes / guessed_row_bytes(table), 1.0), 4, 0.6);
  }
  table.extent = {statistics.rows.expected, state.bytes, pages};
  return statistics;
}

TableStatistics planned_statistics(const Result& plan, const PostgresTable& table) {
  const auto [rows, cost] = parse_plan(plan.bytes(0, 0));
  return {.rows = table.has_children ? Cardinality::about(rows, 1.5, 0.8) : Cardinality::about(rows, 10, 0.5),
          .bytes = rows * guessed_row_bytes(table),
          .scan_factor = std::max(cost / (rows * kPlainRowCost), 1.0)};
}

/// Whether a heap has changed much since it was analyzed.
bool is_doubtful(const TableState& state, const PostgresTable& table) {
  if (!table.is_heap) return false;
  const double growth = static_cast<double>(table.extent.pages) - state.counted_pages;
  return !was_counted(state) || std::abs(growth) > kDoubtfulChange * state.counted_pages ||
         state.changed_rows > kDoubtfulChange * state.counted_rows;
}

/// Whether the server's statistics, which rest on a larger sample, still fit ours.
bool agree(const ColumnStatistics& analyzed, const ColumnStatistics& sampled) {
  constexpr double kShare = 0.1;
  constexpr double kFactor = 3;
  if (std::abs(analyzed.null_fraction.value_or(0) - sampled.null_fraction.value_or(0)) > kShare) return false;
  if (!sampled.distinct) return true;
  const double ratio = analyzed.distinct.value_or(0) / *sampled.distinct;
  if (ratio > kFactor || ratio < 1 / kFactor) return false;
  for (const auto& [value, share] : sampled.common) {
    const auto old = std::ranges::find(analyzed.common, value, &std::pair<Value, double>::first);
    if (std::abs(share - (old != analyzed.common.end() ? old->second : 0)) > kShare) return false;
  }
  if (!analyzed.min || !analyzed.max || !sampled.min || !sampled.max) return true;
  const double slack = kShare * (*analyzed.max - *analyzed.min);
  return std::abs(*sampled.min - *analyzed.min) <= slack && std::abs(*sampled.max - *analyzed.max) <= slack;
}

/// A unique index tells more than any sample.
void bound_distinct(ColumnStatistics& column, const SourceTable& table, size_t field, double rows) {
  const double values = std::max(rows * (1 - column.null_fraction.value_or(0)), 1.0);
  const auto is_key = [&](const Index& index) { return index.unique && index.fields == std::vector{field}; };
  if (std::ranges::any_of(table.indexes, is_key)) column.distinct = values;
  if (column.distinct) column.distinct = std::min(*column.distinct, values);
}

}  // namespace

struct StatisticsReader::Reading {
  const TableUse& use;
  const PostgresTable& table;
  TableStatistics statistics;
  std::optional<TableState> state;  ///< Of a table whose rows are all in heaps.
  KnownTable known;
  bool is_cached = false;
  const Result* analyzed = nullptr;  ///< The server's statistics of its columns, unless it is cached.
};

Statements StatisticsReader::early_statements(const std::vector<TableName>& names, const Server& server) const {
  std::set<std::string> schemas;
  std::set<std::string> relations;
  std::set<std::string> unqualified;
  std::set<std::string> qualified;
  bool all_cached = true;
  for (const auto& name : names) {
    const bool is_cached = cache_.has(to_lower(name.text));
    if (!is_cached && server.round_trip_ms < kSlowTripMs) continue;
    if (!is_utf8(name.schema) || name.schema.find('\0') != std::string::npos) continue;
    all_cached &= is_cached;
    for (const auto& relation : {name.text, to_lower(name.text)}) {
      relations.insert(relation);
      if (name.schema.empty()) unqualified.insert(relation);
    }
    if (name.schema.empty()) continue;
    schemas.insert(to_lower(name.schema));
    qualified.insert(to_lower(name.schema + "." + name.text));
  }
  if (relations.empty() || names.size() > kMostEarlyNames) return {};
  // Asking for a size waits for the table's lock, so tables of the same name in other schemas are left out.
  Statements statements{
      states_sql(fmt::format("relname = ANY ({}) AND (relname = ANY ({}) AND pg_table_is_visible(oid) OR "
                             "concat(relnamespace::regnamespace, '.', lower(relname::text)) = ANY ({}::text[]))",
                             name_array(relations), name_array(unqualified), name_array(qualified)),
                 server)};
  if (!all_cached && server.is_utf8) statements.push_back(early_column_statistics_sql(schemas, relations));
  return statements;
}

void StatisticsReader::take_early_results(std::span<Result> results) {
  if (results.empty()) return;
  take_states(results[0]);
  if (results.size() < 2 || results[1].rows() == kMostEarlyColumns) return;
  const auto columns = std::make_shared<const Result>(std::move(results[1]));
  for (int row = 0; row < results[0].rows(); ++row) {
    early_columns_[static_cast<uint32_t>(results[0].integer(row, 0))] = columns;
  }
}

void StatisticsReader::take_states(const Result& rows) {
  for (int row = 0; row < rows.rows(); ++row) {
    states_[static_cast<uint32_t>(rows.integer(row, 0))] = {.counted_rows = rows.real(row, 1),
                                                            .counted_pages = rows.real(row, 2),
                                                            .file = rows.integer(row, 3),
                                                            .bytes = rows.integer(row, 4),
                                                            .analyses = rows.integer(row, 5) + rows.integer(row, 6),
                                                            .changed_rows = rows.real(row, 7)};
  }
}

void StatisticsReader::recall(Reading& reading) const {
  if (reading.table.is_heap && states_.contains(reading.table.oid)) {
    reading.state = states_.at(reading.table.oid);
    reading.statistics = heap_statistics(*reading.state, reading.table, pool_.server());
  }
  const auto known = reading.state ? cache_.find(reading.table, *reading.state) : std::nullopt;
  reading.is_cached =
      known && std::ranges::all_of(reading.use.fields, [&](size_t field) {
        const auto column = known->columns.find(field);
        return column != known->columns.end() && (column->second.has_values || !is_compared(reading.use, field));
      });
  if (reading.is_cached) reading.known = *known;
}

const Result* StatisticsReader::early_columns(const TableUse& use) const {
  const auto found = early_columns_.find(as_postgres(*use.table).oid);
  return found != early_columns_.end() && has_compared_values(*found->second, use) ? found->second.get() : nullptr;
}

std::vector<Result> StatisticsReader::ask_server(std::vector<Reading>& readings) {
  const Server& server = pool_.server();
  Statements statements;
  std::vector<uint32_t> without_state;
  std::vector<TableUse> without_columns;
  for (Reading& reading : readings) {
    const PostgresTable& table = reading.table;
    recall(reading);
    if (!table.is_heap) statements.push_back("EXPLAIN SELECT FROM " + table.sql);
    if (table.has_children) statements.push_back(fmt::format(kFamilyExtent, table.oid));
    if ((table.is_heap || table.has_children) && !states_.contains(table.oid)) without_state.push_back(table.oid);
    reading.analyzed = early_columns(reading.use);
    if (!reading.is_cached && reading.analyzed == nullptr && !reading.use.fields.empty()) {
      without_columns.push_back(reading.use);
    }
  }
  const size_t states_at = statements.size();
  if (!without_state.empty()) {
    statements.push_back(states_sql(fmt::format("oid = ANY ('{{{}}}'::oid[])", fmt::join(without_state, ",")), server));
  }
  if (!without_columns.empty()) statements.push_back(column_statistics_sql(without_columns, server));
  auto results = pool_.ask([&](const Server&) { return statements; });

  if (!without_state.empty()) take_states(results.at(states_at));
  size_t next = 0;
  for (Reading& reading : readings) {
    const PostgresTable& table = reading.table;
    if (!table.is_heap) reading.statistics = planned_statistics(results.at(next++), table);
    if (const Result* family = table.has_children ? &results.at(next++) : nullptr; family && family->rows() > 0) {
      table.extent = {reading.statistics.rows.expected, family->integer(0, 0), family->integer(0, 1),
                      std::string(family->bytes(0, 2))};
      reading.state = states_[table.oid];
      reading.state->bytes = table.extent.bytes;
    }
    if (!reading.is_cached) recall(reading);
    if (reading.analyzed == nullptr && !without_columns.empty()) reading.analyzed = &results.back();
  }
  return results;
}

void StatisticsReader::sample(std::vector<Reading>& readings) {
  std::vector<std::pair<Reading*, TableSample>> samples;
  std::vector<Pool::Attempt> attempts;
  for (Reading& reading : readings) {
    if (reading.is_cached || !reading.state) continue;
    const auto is_unknown = [&](size_t field) { return !reading.known.columns.contains(field); };
    if (!is_doubtful(*reading.state, reading.table) && std::ranges::none_of(reading.use.compared, is_unknown)) continue;
    if (const auto sample = TableSample::of(reading.use, pool_.server())) {
      samples.emplace_back(&reading, *sample);
      attempts.push_back({{sample->sql()}, kLongestSample});
    }
  }
  const auto results = pool_.attempt(attempts);
  for (size_t i = 0; i < samples.size(); ++i) {
    if (results[i].empty()) continue;
    const auto& [reading, sample] = samples[i];
    const Cardinality rows = sample.rows(results[i][0]);
    const double believed = reading->statistics.rows.expected;
    const bool is_count_good = was_counted(*reading->state) || reading->table.has_children;
    if (sample.is_whole() || !is_count_good || believed < rows.low || believed > rows.high) {
      reading->known.sampled_rows = rows;
    }
    for (auto& [field, column] : sample.columns(results[i][0])) {
      const auto [known, is_new] = reading->known.columns.try_emplace(field);
      if (is_new || sample.is_whole() || !agree(known->second.statistics, column)) {
        known->second.statistics = std::move(column);
      }
    }
  }
}

std::vector<TableStatistics> StatisticsReader::read(const std::vector<TableUse>& uses) {
  if (uses.empty()) return {};
  std::vector<Reading> readings;
  readings.reserve(uses.size());
  for (const auto& use : uses) {
    readings.push_back({use, as_postgres(*use.table)});
    measured_.insert(use.table);
  }
  const auto results = ask_server(readings);
  for (Reading& reading : readings) {
    if (reading.is_cached || reading.analyzed == nullptr) continue;
    for (auto& [field, column] :
         read_column_statistics(*reading.analyzed, reading.use, reading.statistics.rows.expected)) {
      reading.known.columns[field].statistics = std::move(column);
    }
  }
  sample(readings);

  std::vector<TableStatistics> all;
  for (auto& [use, table, statistics, state, known, is_cached, analyzed] : readings) {
    if (known.sampled_rows) {
      statistics.rows = *known.sampled_rows;
      table.extent.rows = statistics.rows.expected;
    }
    statistics.columns.resize(table.fields.size());
    for (const size_t field : use.fields) {
      KnownColumn& column = known.columns[field];
      column.has_values |= is_compared(use, field);
      statistics.columns[field] = column.statistics;
      bound_distinct(statistics.columns[field], table, field, statistics.rows.expected);
      clustering_[{table.oid, field}] = column.statistics.clustering;
    }
    if (state && !is_cached) cache_.add(table, *state, known);
    all.push_back(std::move(statistics));
  }
  return all;
}

void StatisticsReader::measure(const std::vector<TablePtr>& tables) {
  std::vector<TableUse> uses;
  for (const TablePtr& table : tables) {
    const bool has_extent = as_postgres(*table).is_heap || as_postgres(*table).has_children;
    if (has_extent && measured_.insert(table).second) uses.push_back({table, {}, {}});
  }
  if (uses.empty()) return;
  std::vector<Reading> readings;
  readings.reserve(uses.size());
  for (const auto& use : uses) readings.push_back({use, as_postgres(*use.table)});
  ask_server(readings);
}

double StatisticsReader::clustering(const PostgresTable& table, size_t field) const {
  const auto found = clustering_.find({table.oid, field});
  return found != clustering_.end() ? found->second : 0;
}

}  // namespace dalang::postgres
