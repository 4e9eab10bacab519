#include "sample.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "catalog_text.h"
#include "column_statistics.h"
#include "dalang/text.h"

namespace dalang::postgres {
namespace {

constexpr double kWantedRows = 5000;
constexpr double kFewestPages = 48;
constexpr double kMostPages = 128;
/// Every partition gives the pages with the same numbers, so it is the numbers that must be many.
constexpr double kMostPagesOfPartitions = 512;
constexpr double kFewestPageNumbers = 8;
constexpr int kLongestValue = 100;
constexpr size_t kMostCommon = 100;
constexpr size_t kBuckets = 100;

/// A row's value, in the order of storage.
struct Cell {
  Value value;
  int row;
};

/// The cells of one value.
struct Run {
  std::span<const Cell> cells;
  size_t pages = 0;
};

bool is_parsed(const Type& type, const Server& server) {
  if (type == TypeId::Text || type.id() == TypeId::Enum) return server.is_utf8;
  return type.fixed_bytes() > 0 && type != TypeId::Interval;
}

std::vector<Run> runs_of(std::span<const Cell> sorted, const Result& sample) {
  std::vector<Run> runs;
  for (size_t start = 0, end = 0; start < sorted.size(); start = end) {
    size_t pages = 1;
    for (end = start + 1; end < sorted.size() && sorted[end].value == sorted[start].value; ++end) {
      if (sample.bytes(sorted[end].row, 0) != sample.bytes(sorted[end - 1].row, 0)) ++pages;
    }
    runs.push_back({sorted.subspan(start, end - start), pages});
  }
  return runs;
}

/// The estimator that the server uses for rows, applied to pages, since a page's rows are not drawn one by one.
double distinct_values(const std::vector<Run>& runs, double share) {
  double sightings = 0;
  double seen_once = 0;
  for (const Run& run : runs) {
    sightings += static_cast<double>(run.pages);
    seen_once += run.pages == 1 ? 1 : 0;
  }
  return sightings * static_cast<double>(runs.size()) / (sightings - seen_once + seen_once * share);
}

/// The correlation of the values' ranks with their rows.
double clustering(const std::vector<Cell>& sorted, int rows) {
  const auto count = static_cast<double>(sorted.size());
  double sum = 0;
  for (size_t rank = 0; rank < sorted.size(); ++rank) {
    sum += ((static_cast<double>(rank) + 0.5) / count - 0.5) * ((sorted[rank].row + 0.5) / rows - 0.5);
  }
  constexpr double kUniformVariance = 1.0 / 12;
  return std::min(std::abs(sum / count) / kUniformVariance, 1.0);
}

void add_values(ColumnStatistics& column, std::vector<Cell> cells, const Result& sample, double share) {
  std::ranges::stable_sort(cells, value_precedes, &Cell::value);
  std::vector<Run> runs = runs_of(cells, sample);
  column.distinct = distinct_values(runs, share);
  column.clustering = clustering(cells, sample.rows());

  // A value that is seen on a page or two may be on no other.
  const bool all_fit = *column.distinct <= kMostCommon;
  const auto is_common = [&](const Run& run) {
    return all_fit || ((share >= 1 || run.pages > 3) && run.cells.size() * runs.size() > 2 * cells.size());
  };
  std::ranges::stable_sort(runs, std::greater(), [](const Run& run) { return run.cells.size(); });
  std::vector<const Cell*> others;
  for (const Run& run : runs) {
    if (column.common.size() < kMostCommon && is_common(run)) {
      column.common.emplace_back(run.cells[0].value, static_cast<double>(run.cells.size()) / sample.rows());
    } else {
      for (const Cell& cell : run.cells) others.push_back(&cell);
    }
  }
  if (others.empty()) return;
  std::ranges::sort(others);
  const size_t buckets = std::clamp<size_t>(others.size() - 1, 1, kBuckets);
  for (size_t i = 0; i <= buckets; ++i) column.histogram.push_back(others[(others.size() - 1) * i / buckets]->value);
}

}  // namespace

std::string sampled_table_sql(const PostgresTable& table, double share) {
  return fmt::format("{} TABLESAMPLE SYSTEM ({}) REPEATABLE (0)", table.sql, 100 * std::min(share, 1.0));
}

std::optional<TableSample> TableSample::of(const TableUse& use, const Server& server) {
  const PostgresTable& table = as_postgres(*use.table);
  if (table.extent.pages == 0 || !table.is_granted) return std::nullopt;
  const double pages = static_cast<double>(table.extent.bytes) / server.page_bytes;
  const double wanted = std::clamp(kWantedRows * pages / table.extent.rows, kFewestPages, kMostPages);
  TableSample sample;
  sample.table_ = &table;
  sample.pages_ = pages;
  const auto longest = static_cast<double>(table.extent.pages);
  sample.share_ = std::min({wanted / longest, kMostPagesOfPartitions / pages, 1.0});
  if (!sample.is_whole() && sample.share_ * longest < kFewestPageNumbers) return std::nullopt;
  for (const size_t field : use.fields) {
    const Type& type = table.fields[field].type;
    const bool has_values = std::ranges::count(use.compared, field) > 0 && is_parsed(type, server);
    if (has_values || type.fixed_bytes() == 0) sample.columns_.push_back({field, has_values});
  }
  return sample;
}

std::string TableSample::sql() const {
  std::string items(kPageOfRow);
  for (const auto& [field, has_values] : columns_) {
    const std::string name = table_->column_sql(field);
    items += has_values ? fmt::format(", left({}::text, {})", name, kLongestValue) : ", pg_column_size(" + name + ")";
  }
  return fmt::format("SELECT {} FROM {}", items, sampled_table_sql(*table_, share_));
}

Cardinality TableSample::rows(const Result& sample) const {
  const double rows = sample.rows();
  if (is_whole()) return Cardinality::about(std::max(rows, 1.0), 1.1, 0.9);
  double pages = 0;
  for (int row = 0; row < sample.rows(); ++row) {
    if (row == 0 || sample.bytes(row, 0) != sample.bytes(row - 1, 0)) ++pages;
  }
  // How many pages are drawn is a matter of chance. Only if far too few have rows are many of the table's empty.
  const double expected_pages = share_ * pages_;
  if (pages > 0 && pages > expected_pages - 2 * std::sqrt(expected_pages)) {
    return Cardinality::about(rows / pages * pages_, 1.3, 0.9);
  }
  return Cardinality::about(std::max(rows, 1.0) / share_, 1 + 3 / std::sqrt(std::max(pages, 0.1)), 0.8);
}

std::map<size_t, ColumnStatistics> TableSample::columns(const Result& sample) const {
  std::map<size_t, ColumnStatistics> columns;
  if (sample.rows() == 0) return columns;
  const double share = std::min(sample.rows() / rows(sample).expected, 1.0);
  int position = 0;
  for (const auto& [field, has_values] : columns_) {
    ++position;
    const Type& type = table_->fields[field].type;
    double present = 0;
    double bytes = 0;
    std::vector<Cell> cells;
    for (int row = 0; row < sample.rows(); ++row) {
      if (sample.is_null(row, position)) continue;
      ++present;
      const std::string_view text = sample.bytes(row, position);
      bytes += has_values ? static_cast<double>(text.size()) : parse_number(text);
      if (!has_values) continue;
      Value value = parse_value(std::string(text), type, table_->stored[field]);
      if (!is_null(value)) cells.push_back({std::move(value), row});
    }
    ColumnStatistics& column = columns[field];
    column.null_fraction = 1 - present / sample.rows();
    column.average_bytes = type.fixed_bytes() > 0 ? type.fixed_bytes() : bytes / std::max(present, 1.0);
    if (!cells.empty()) add_values(column, std::move(cells), sample, share);
    finish_column(column, type);
  }
  return columns;
}

}  // namespace dalang::postgres
