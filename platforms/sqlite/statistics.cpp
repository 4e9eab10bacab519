#include "statistics.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "dalang/text.h"
#include "sample.h"

namespace dalang::sqlite {
namespace {

constexpr double kRowOverheadBytes = 8;
constexpr double kGuessedRowBytes = 100;
/// A value seen less often in a sample may be there by chance.
constexpr size_t kCommonCount = 4;
/// Rowids this dense count the rows better than an ANALYZE that is off by kStaleFactor.
constexpr double kDenseRowids = 0.9;
constexpr double kStaleFactor = 1.25;
/// Enough to get from a B-tree's root to some of its leaves.
constexpr int kTreePages = 40;

/// What ANALYZE found, whenever it last ran.
struct Analysis {
  std::optional<double> rows;
  std::map<size_t, double> distinct;  ///< By field.
};

Analysis read_analysis(Connection& connection, const SqliteTable& table) {
  Analysis analysis;
  const std::string sql = "SELECT idx, stat FROM main.sqlite_stat1 WHERE tbl = " + quote_text(table.stored_name);
  if (!connection.accepts(sql)) return analysis;
  for (Statement row = connection.prepare(sql); row.step();) {
    std::istringstream numbers(row.text(1));
    double rows = 0;
    double rows_per_key = 0;
    if (!(numbers >> rows) || rows < 1) continue;
    // A partial index counts fewer rows than the table has.
    analysis.rows = std::max(analysis.rows.value_or(0), rows);
    const auto leading = table.leading_fields.find(row.text(0));
    if (leading != table.leading_fields.end() && numbers >> rows_per_key && rows_per_key >= 1) {
      analysis.distinct[leading->second] = std::max(rows / rows_per_key, 1.0);
    }
  }
  return analysis;
}

/// The rows of a WITHOUT ROWID table, from how widely its B-tree branches on the first pages of each level. Nothing
/// if SQLite was built without dbstat.
std::optional<double> rows_by_fan_out(Connection& connection, const SqliteTable& table) {
  // A page's path has a slash for each level. dbstat walks depth first, and reads no further than it is asked to.
  const std::string sql = fmt::format(
      "SELECT avg(ncell + 1) FROM (SELECT path, pagetype, ncell FROM dbstat('main') WHERE name = {} LIMIT {}) "
      "WHERE pagetype <> 'overflow' GROUP BY length(path) - length(replace(path, '/', ''))",
      quote_text(table.stored_name), kTreePages);
  if (!connection.accepts(sql)) return std::nullopt;
  double rows = 1;
  for (Statement level = connection.prepare(sql); level.step();) rows *= sqlite3_value_double(level.value(0));
  return rows - 1;
}

double file_bytes(Connection& connection) {
  return static_cast<double>(connection.integer("PRAGMA main.page_count") *
                             connection.integer("PRAGMA main.page_size"));
}

double row_bytes(const Sample& sample) {
  double bytes = 0;
  for (const ColumnSample& column : sample.columns) bytes += column.bytes;
  return kRowOverheadBytes + bytes / static_cast<double>(std::max<size_t>(sample.rows, 1));
}

Cardinality count_rows(const Sample& sample, std::optional<double> analyzed, double rows_in_file) {
  const auto seen = static_cast<double>(sample.rows);
  if (sample.coverage == Sample::Coverage::Whole) return Cardinality::exact(seen);
  const double by_rowids = sample.rowid_span * sample.rowid_density;
  const bool dense = sample.rowid_density >= kDenseRowids;
  if (analyzed && *analyzed > seen &&
      (!dense || std::max(*analyzed / by_rowids, by_rowids / *analyzed) < kStaleFactor)) {
    return Cardinality::about(*analyzed, dense ? 1.1 : 2, 0.9);
  }
  if (dense) return {by_rowids, by_rowids * kDenseRowids, sample.rowid_span, 0.95};
  // Rowids in a few far clusters make the probes land on the same rows, and then say nothing.
  const bool rowids_tell = sample.coverage == Sample::Coverage::Spread && by_rowids > 2 * seen;
  const double most = std::max(sample.rowid_span > 0 ? std::min(sample.rowid_span, rows_in_file) : rows_in_file, seen);
  return {rowids_tell ? std::min(by_rowids, most) : std::max(most / 2, seen), seen, most, 0.7};
}

std::optional<double> position_of(const Value& value, const Type& type) {
  if (const auto* number = std::get_if<Int128>(&value)) return decimal_to_double(*number, type.scale());
  const auto* real = std::get_if<double>(&value);
  return real != nullptr && std::isfinite(*real) ? std::optional(*real) : std::nullopt;
}

void widen_range(ColumnStatistics& column, const Value& value, const Type& type) {
  if (const auto position = position_of(value, type)) {
    column.min = std::min(column.min.value_or(*position), *position);
    column.max = std::max(column.max.value_or(*position), *position);
  }
}

/// For two values of one column.
bool precedes(const Value& a, const Value& b) {
  if (const auto* number = std::get_if<Int128>(&a)) return *number < std::get<Int128>(b);
  if (const auto* real = std::get_if<double>(&a)) return *real < std::get<double>(b);
  return std::get<std::string>(a) < std::get<std::string>(b);
}

double clustering_of(const std::vector<Value>& values) {
  double rises = 0;
  double falls = 0;
  for (size_t i = 1; i < values.size(); ++i) {
    rises += precedes(values[i - 1], values[i]) ? 1 : 0;
    falls += precedes(values[i], values[i - 1]) ? 1 : 0;
  }
  return rises + falls > 0 ? std::abs(rises - falls) / (rises + falls) : 1;
}

void describe_values(ColumnStatistics& column, std::vector<Value> values, const Type& type, const Sample& sample,
                     double table_rows) {
  column.clustering = clustering_of(values);
  std::ranges::sort(values, precedes);
  double distinct = 0;
  double singles = 0;
  for (auto run = values.begin(); run != values.end();) {
    const auto end = std::upper_bound(run, values.end(), *run, precedes);
    const auto count = static_cast<size_t>(end - run);
    ++distinct;
    singles += count == 1 ? 1 : 0;
    widen_range(column, *run, type);
    if (count >= kCommonCount)
      column.common.emplace_back(*run, static_cast<double>(count) / static_cast<double>(sample.rows));
    run = end;
  }
  // The more values were seen only once, the more were missed.
  const auto seen = static_cast<double>(values.size());
  const double share = std::min(static_cast<double>(sample.rows) / table_rows, 1.0);
  column.distinct = seen * distinct / (seen - singles + singles * share);
}

void read_ends(ColumnStatistics& column, Connection& connection, const SqliteTable& table, size_t field) {
  const Field& declared = table.fields[field];
  for (const char* end : {"min", "max"}) {
    Statement row =
        connection.prepare(fmt::format("SELECT {}({}) FROM {}", end, quote_name(declared.name), table.from()));
    if (row.step()) widen_range(column, sampled_value(row.value(0), declared.type), declared.type);
  }
}

/// A range of whole numbers holds only so many values.
void bound_distinct(ColumnStatistics& column, const Type& type) {
  if (!column.distinct || !column.min || type.is_floating()) return;
  const double steps = (*column.max - *column.min) * static_cast<double>(power_of_ten(type.scale()));
  column.distinct = std::min(*column.distinct, std::round(steps) + 1);
}

ColumnStatistics sampled_column(const Sample& sample, size_t field, const Type& type, double table_rows) {
  ColumnStatistics column;
  const ColumnSample& seen = sample.columns[field];
  if (seen.nulls == 0 && seen.bytes == 0 && seen.values.empty()) return column;
  column.null_fraction = static_cast<double>(seen.nulls) / static_cast<double>(sample.rows);
  if ((type == TypeId::Text || type == TypeId::Blob) && seen.nulls < sample.rows) {
    column.average_bytes = seen.bytes / static_cast<double>(sample.rows - seen.nulls);
  }
  // The first rows of a table are not typical of its values.
  if (!seen.values.empty() && sample.coverage != Sample::Coverage::FirstRows) {
    describe_values(column, seen.values, type, sample, table_rows);
  }
  return column;
}

}  // namespace

TableStatistics gather_statistics(Connection& connection, const TableUse& use) {
  const auto& table = static_cast<const SqliteTable&>(*use.table);
  const double file = file_bytes(connection);
  if (table.is_computed) return {.rows = Cardinality::about(file / kGuessedRowBytes, 100, 0.5), .bytes = file};

  const Sample sample = take_sample(connection, table, use.compared);
  const bool whole = sample.coverage == Sample::Coverage::Whole;
  const Analysis analysis = whole ? Analysis() : read_analysis(connection, table);
  auto known_rows = analysis.rows;
  if (!known_rows && sample.coverage == Sample::Coverage::FirstRows) known_rows = rows_by_fan_out(connection, table);
  TableStatistics statistics{.rows = count_rows(sample, known_rows, file / row_bytes(sample))};
  const double rows = statistics.rows.expected;
  statistics.bytes = std::min(rows * row_bytes(sample), file);

  for (size_t field = 0; field < table.fields.size(); ++field) {
    statistics.columns.push_back(sampled_column(sample, field, table.fields[field].type, rows));
  }
  if (whole) return statistics;
  for (const size_t field : use.compared) {
    const Type& type = table.fields[field].type;
    if (table.storage[field].has_ends && type != TypeId::Text && type != TypeId::Blob) {
      read_ends(statistics.columns[field], connection, table, field);
    }
    bound_distinct(statistics.columns[field], type);
  }
  for (const auto& [field, distinct] : analysis.distinct) statistics.columns[field].distinct = std::min(distinct, rows);
  for (const Index& index : table.indexes) {
    if (!index.unique || index.fields.size() != 1) continue;
    ColumnStatistics& key = statistics.columns[index.fields[0]];
    key.distinct = rows * (1 - key.null_fraction.value_or(0));
  }
  return statistics;
}

}  // namespace dalang::sqlite
