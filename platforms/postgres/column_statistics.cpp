#include "column_statistics.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "catalog_text.h"

namespace dalang::postgres {
namespace {

constexpr std::string_view kColumnStatistics = R"(
SELECT schemaname, tablename, attname, inherited, n_distinct, null_frac, avg_width, correlation,
       CASE WHEN {0} THEN most_common_vals END, CASE WHEN {0} THEN most_common_freqs END,
       CASE WHEN {0} THEN histogram_bounds END, {0}
FROM pg_stats WHERE schemaname = ANY ({1}) AND tablename = ANY ({2}) {3})";

/// ANALYZE reads this many pages for each bucket of its histograms, and keeps as many rows.
constexpr double kSampledPerBucket = 300;
constexpr double kClustered = 0.9;

bool has_positions(const Type& type) {
  return type.is_number() || type == TypeId::Date || type == TypeId::Time || type == TypeId::Timestamp ||
         type == TypeId::TimestampTz;
}

bool has_field(const std::vector<size_t>& fields, size_t field) { return std::ranges::count(fields, field) > 0; }

/// The field in use that a row is about.
std::optional<size_t> field_of(const Result& rows, int row, const TableUse& use) {
  const PostgresTable& table = as_postgres(*use.table);
  if (rows.bytes(row, 0) != table.schema || rows.bytes(row, 1) != table.relation) return std::nullopt;
  if (rows.flag(row, 3) != table.has_children) return std::nullopt;
  const auto field =
      std::ranges::find_if(use.fields, [&](size_t index) { return table.fields[index].name == rows.bytes(row, 2); });
  return field != use.fields.end() ? std::optional(*field) : std::nullopt;
}

/// ANALYZE takes its rows from only some pages, but counts as if it took them from all. So where equal values are
/// neighbours, it sees them repeat on one page too often, by the ratio of all pages to those that it read.
double distinct_in_runs(double distinct, double values, double pages, size_t buckets) {
  const double excess = pages / (kSampledPerBucket * static_cast<double>(buckets));
  if (excess <= 1) return distinct;
  const double seen_run = values / distinct;
  const double run_within_a_page = 1 + (seen_run - 1) / excess;
  const double run_over_pages = seen_run - values / pages * (excess - 1);
  return values / std::max(run_within_a_page, run_over_pages);
}

ColumnStatistics read_column(const Result& rows, int row, const PostgresTable& table, size_t field, bool with_values,
                             double table_rows) {
  const Type& type = table.fields[field].type;
  ColumnStatistics column;
  // A negative count is a share of the rows.
  if (const double distinct = rows.real(row, 4); distinct != 0) {
    column.distinct = std::max(distinct > 0 ? distinct : -distinct * table_rows, 1.0);
  }
  column.null_fraction = rows.real(row, 5);
  column.average_bytes = type.fixed_bytes() > 0 ? type.fixed_bytes() : rows.real(row, 6);
  column.clustering = std::abs(rows.real(row, 7));
  if (!with_values) return column;

  const auto values = parse_list(rows.bytes(row, 8));
  const auto shares = parse_list(rows.bytes(row, 9));
  for (size_t i = 0; values.size() == shares.size() && i < values.size(); ++i) {
    Value value = parse_value(values[i], type, table.stored[field]);
    if (!is_null(value)) column.common.emplace_back(std::move(value), parse_number(shares[i]));
  }
  const auto bounds = parse_list(rows.bytes(row, 10));
  for (const auto& bound : bounds) {
    Value value = parse_value(bound, type, table.stored[field]);
    if (!is_null(value)) column.histogram.push_back(std::move(value));
  }
  // Few bounds may also mean that few values were left over from the common ones.
  if (column.distinct && column.clustering > kClustered && table.is_heap && bounds.size() > 1) {
    column.distinct =
        distinct_in_runs(*column.distinct, std::max(table_rows * (1 - *column.null_fraction), 1.0),
                         static_cast<double>(table.extent.pages), std::max(bounds.size() - 1, values.size()));
  }
  finish_column(column, type);
  return column;
}

}  // namespace

std::string column_statistics_sql(const std::vector<TableUse>& uses, const Server& server) {
  std::set<std::string> schemas;
  std::set<std::string> relations;
  std::set<std::string> read;
  std::set<std::string> compared;
  for (const auto& use : uses) {
    const PostgresTable& table = as_postgres(*use.table);
    schemas.insert(table.schema);
    relations.insert(table.relation);
    for (size_t field : use.fields) read.insert(table.fields[field].name);
    for (size_t field : use.compared) {
      // In another encoding, a common value that has no UTF-8 form would fail every query that compares the column.
      if (server.is_utf8 || has_positions(table.fields[field].type)) compared.insert(table.fields[field].name);
    }
  }
  return fmt::format(kColumnStatistics, fmt::format("attname = ANY ({})", name_array(compared)), name_array(schemas),
                     name_array(relations), fmt::format("AND attname = ANY ({})", name_array(read)));
}

std::string early_column_statistics_sql(const std::set<std::string>& schemas, const std::set<std::string>& relations) {
  return fmt::format(kColumnStatistics, "avg_width <= 100", "current_schemas(true) || " + name_array(schemas),
                     name_array(relations), fmt::format("LIMIT {}", kMostEarlyColumns));
}

bool has_compared_values(const Result& rows, const TableUse& use) {
  for (int row = 0; row < rows.rows(); ++row) {
    const auto field = field_of(rows, row, use);
    if (field && has_field(use.compared, *field) && !rows.flag(row, 11)) return false;
  }
  return true;
}

std::map<size_t, ColumnStatistics> read_column_statistics(const Result& rows, const TableUse& use, double table_rows) {
  std::map<size_t, ColumnStatistics> columns;
  for (int row = 0; row < rows.rows(); ++row) {
    const auto field = field_of(rows, row, use);
    if (!field) continue;
    columns[*field] =
        read_column(rows, row, as_postgres(*use.table), *field, has_field(use.compared, *field), table_rows);
  }
  return columns;
}

bool value_precedes(const Value& a, const Value& b) {
  if (const auto* number = std::get_if<Int128>(&a)) return *number < std::get<Int128>(b);
  if (const auto* real = std::get_if<double>(&a)) return *real < std::get<double>(b);
  return std::get<std::string>(a) < std::get<std::string>(b);
}

void finish_column(ColumnStatistics& column, const Type& type) {
  // Bounds in the order of a collation are still an even sample of the values.
  std::ranges::sort(column.histogram, value_precedes);
  const auto widen_range = [&](const Value& value) {
    if (!has_positions(type)) return;
    const auto* number = std::get_if<Int128>(&value);
    const double position = number != nullptr ? decimal_to_double(*number, type.scale()) : std::get<double>(value);
    column.min = std::min(column.min.value_or(position), position);
    column.max = std::max(column.max.value_or(position), position);
  };
  std::ranges::for_each(column.histogram, widen_range);
  for (const auto& [value, share] : column.common) widen_range(value);
  // An enum is not in the order of its labels' text.
  if (column.histogram.size() < 2 || type.id() == TypeId::Enum) column.histogram.clear();
}

}  // namespace dalang::postgres
