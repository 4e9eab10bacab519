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
/// Rowids this dense count the rows better than an ANALYZE that is off by kStaleFactor.
constexpr double kDenseRowids = 0.9;
constexpr double kStaleFactor = 1.25;
/// Enough to get from a B-tree's root to some of its leaves.
constexpr int kTreePages = 40;
/// Without ANALYZE, the rows of so many keys are counted in an index, up to so many each.
constexpr size_t kCountedKeys = 20;
constexpr int kMostCountedRows = 200;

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

void read_ends(ColumnStatistics& column, Connection& connection, const SqliteTable& table, size_t field) {
  const Field& declared = table.fields[field];
  for (const char* end : {"min", "max"}) {
    Statement row =
        connection.prepare(fmt::format("SELECT {}({}) FROM {}", end, quote_name(declared.name), table.from()));
    if (row.step()) widen_range(column, sampled_value(row.value(0), declared.type), declared.type);
  }
}

/// A sample of a big table meets few keys twice, whether each has one row or hundreds. An index tells which: a key
/// with n rows is sampled n times as often, so the mean of 1/n is the share of distinct values.
std::optional<double> distinct_share(Connection& connection, const SqliteTable& table, size_t field,
                                     const std::vector<Value>& sampled) {
  if (sampled.size() < kCountedKeys) return std::nullopt;
  Statement count = connection.prepare(fmt::format("SELECT count(*) FROM (SELECT 1 FROM {} AS t WHERE {} = ? LIMIT {})",
                                                   table.from(), table.stored(field, "t"), kMostCountedRows));
  double sum = 0;
  for (size_t i = 0; i < kCountedKeys; ++i, count.reset()) {
    const Value& key = sampled[i * sampled.size() / kCountedKeys];
    if (const auto* text = std::get_if<std::string>(&key)) {
      sqlite3_bind_text64(count.handle(), 1, text->data(), text->size(), SQLITE_STATIC, SQLITE_UTF8);
    } else {
      sqlite3_bind_int64(count.handle(), 1, static_cast<int64_t>(std::get<Int128>(key)));
    }
    count.step();
    sum += 1.0 / static_cast<double>(std::max<int64_t>(count.integer(0), 1));
  }
  return sum / kCountedKeys;
}

/// A range of whole numbers holds only so many values.
void bound_distinct(ColumnStatistics& column, const Type& type) {
  if (!column.distinct || !column.min || type.is_floating()) return;
  const double steps = (*column.max - *column.min) * static_cast<double>(power_of_ten(type.scale()));
  column.distinct = std::min(*column.distinct, std::round(steps) + 1);
}

ColumnStatistics sampled_column(const Sample& sample, size_t field, const Type& type, double table_rows) {
  ColumnSample seen = sample.columns[field];
  // The first rows of a table are not typical of its values.
  if (sample.coverage == Sample::Coverage::FirstRows) seen.values.clear();
  return describe_sample(std::move(seen), type, sample.rows, table_rows);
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
    ColumnStatistics& column = statistics.columns[field];
    if (table.storage[field].searchable && table.storage[field].equatable && !analysis.distinct.contains(field)) {
      if (const auto share = distinct_share(connection, table, field, sample.columns[field].values)) {
        const double counted = std::max(rows * (1 - column.null_fraction.value_or(0)) * *share, 1.0);
        // Counts that are cut short can only give too many.
        column.distinct =
            *share * kMostCountedRows > 2 ? counted : std::min(counted, column.distinct.value_or(counted));
      }
    }
    bound_distinct(column, type);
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
