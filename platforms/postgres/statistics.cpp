// What the server's own planner knows about tables.
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "catalog.h"
#include "dalang/text.h"
#include "table.h"

namespace dalang::postgres {
namespace {

constexpr double kRowHeaderBytes = 28;
constexpr double kGuessedValueBytes = 24;
/// What the server's planner charges for a row of a plain scan, roughly.
constexpr double kPlainRowCost = 0.03;

constexpr std::string_view kColumnStatistics = R"(
SELECT schemaname, tablename, attname, inherited, n_distinct, null_frac, avg_width, correlation,
       CASE WHEN attname = ANY ({3}) THEN most_common_vals::text END,
       CASE WHEN attname = ANY ({3}) THEN most_common_freqs END,
       CASE WHEN attname = ANY ({4}) THEN histogram_bounds::text END
FROM pg_stats WHERE schemaname = ANY ({0}) AND tablename = ANY ({1}) AND attname = ANY ({2});)";

constexpr std::string_view kExtent =
    "SELECT reltuples, relpages, pg_relation_size(oid::regclass, 'main'), current_setting('block_size') "
    "FROM pg_class WHERE oid = {}::oid;";

// No row unless the table and all below it keep their rows in heaps.
constexpr std::string_view kFamilyExtent = R"(
WITH RECURSIVE family(oid) AS (SELECT {}::oid UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = oid)
SELECT sum(bytes), max(bytes) / current_setting('block_size')::int8, array_agg(oid)
FROM family JOIN pg_class USING (oid), pg_relation_size(oid::regclass, 'main') bytes
HAVING bool_and(relkind = 'p' OR (relkind = 'r' AND relam = 2::oid));)";

double number_after(std::string_view text, std::string_view label) {
  double number = 0;
  if (const size_t at = text.rfind(label); at != std::string_view::npos) {
    std::from_chars(text.data() + at + label.size(), text.data() + text.size(), number);
  }
  return number;
}

/// The elements of a one-dimensional array without NULLs, from its text.
std::vector<std::string> parse_array(std::string_view text) {
  std::vector<std::string> elements;
  if (text.size() <= 2) return elements;
  elements.emplace_back();
  bool quoted = false;
  for (size_t i = 1; i + 1 < text.size(); ++i) {
    if (text[i] == '"') {
      quoted = !quoted;
    } else if (text[i] == ',' && !quoted) {
      elements.emplace_back();
    } else {
      elements.back() += text[text[i] == '\\' ? ++i : i];
    }
  }
  return elements;
}

bool has_positions(const Type& type) {
  return type.is_number() || type == TypeId::Date || type == TypeId::Time || type == TypeId::Timestamp ||
         type == TypeId::TimestampTz;
}

/// NULL for a value that estimates can do without.
Value parse_value(std::string text, const Type& type, const StoredColumn& stored) {
  const auto known = [](const auto& number) { return number ? Value(Int128{*number}) : Value(); };
  if (type.is_exact_number()) return known(parse_decimal(text, type.scale()));
  switch (type.id()) {
    case TypeId::Boolean:
      return Int128{text == "t" ? 1 : 0};
    case TypeId::Float:
    case TypeId::Double: {
      double real = NAN;
      std::from_chars(text.data(), text.data() + text.size(), real);
      return std::isfinite(real) ? Value(type == TypeId::Float ? double{static_cast<float>(real)} : real) : Value();
    }
    case TypeId::Date:
      return known(parse_date(text));
    case TypeId::Time:
      return known(parse_time(text));
    case TypeId::Timestamp:
    case TypeId::TimestampTz:
      return known(parse_timestamp(text));
    case TypeId::Text:
    case TypeId::Enum:
    case TypeId::Uuid:
      if (stored.form == StoredColumn::Form::Padded) text.erase(text.find_last_not_of(' ') + 1);
      return text;
    default:
      return {};
  }
}

void widen_range(ColumnStatistics& column, const Value& value, const Type& type) {
  if (is_null(value) || !has_positions(type)) return;
  const auto* number = std::get_if<Int128>(&value);
  const double position = number != nullptr ? decimal_to_double(*number, type.scale()) : std::get<double>(value);
  column.min = std::min(column.min.value_or(position), position);
  column.max = std::max(column.max.value_or(position), position);
}

ColumnStatistics read_column(const Result& rows, int row, const Type& type, const StoredColumn& stored,
                             double table_rows) {
  ColumnStatistics column;
  // A negative count is a share of the rows.
  if (const double distinct = rows.real(row, 4); distinct != 0) {
    column.distinct = std::max(distinct > 0 ? distinct : -distinct * table_rows, 1.0);
  }
  column.null_fraction = rows.real(row, 5);
  column.average_bytes = type.fixed_bytes() > 0 ? type.fixed_bytes() : rows.real(row, 6);
  column.clustering = std::abs(rows.real(row, 7));

  const auto values = parse_array(rows.bytes(row, 8));
  const auto shares = parse_array(rows.bytes(row, 9));
  for (size_t i = 0; values.size() == shares.size() && i < values.size(); ++i) {
    Value value = parse_value(values[i], type, stored);
    widen_range(column, value, type);
    if (!is_null(value)) column.common.emplace_back(std::move(value), number_after("=" + shares[i], "="));
  }
  if (const auto bounds = parse_array(rows.bytes(row, 10)); !bounds.empty()) {
    widen_range(column, parse_value(bounds.front(), type, stored), type);
    widen_range(column, parse_value(bounds.back(), type, stored), type);
  }
  return column;
}

double guessed_row_bytes(const SourceTable& table) {
  double bytes = kRowHeaderBytes;
  for (const auto& field : table.fields) {
    bytes += field.type.fixed_bytes() > 0 ? std::min(field.type.fixed_bytes(), 8) : kGuessedValueBytes;
  }
  return bytes;
}

/// Rows per page as last counted, times the pages that there are now.
TableStatistics heap_statistics(const Result& extent, const PostgresTable& table) {
  if (extent.rows() == 0) return {};
  const double counted_rows = extent.real(0, 0);
  const double counted_pages = extent.real(0, 1);
  const int64_t bytes = extent.integer(0, 2);
  const int64_t pages = bytes / std::max<int64_t>(extent.integer(0, 3), 1);
  TableStatistics statistics{.bytes = static_cast<double>(bytes)};
  if (counted_rows > 0 && counted_pages > 0) {
    const double growth = static_cast<double>(pages) / counted_pages;
    statistics.rows = Cardinality::about(std::max(counted_rows * growth, 1.0), growth == 1 ? 1.1 : 1.5, 0.9);
  } else {
    statistics.rows = Cardinality::about(std::max(statistics.bytes / guessed_row_bytes(table), 1.0), 4, 0.6);
  }
  table.extent = {statistics.rows.expected, bytes, pages};
  return statistics;
}

/// From the first line of a plan: `... (cost=0.00..35.50 rows=2550 width=0)`.
TableStatistics planned_statistics(const Result& plan, const PostgresTable& table) {
  const double rows = std::max(number_after(plan.bytes(0, 0), "rows="), 1.0);
  return {.rows = table.has_children ? Cardinality::about(rows, 1.5, 0.8) : Cardinality::about(rows, 10, 0.5),
          .bytes = rows * guessed_row_bytes(table),
          .scan_factor = std::max(number_after(plan.bytes(0, 0), "..") / (rows * kPlainRowCost), 1.0)};
}

void note_family_extent(const Result& extent, const PostgresTable& table, double rows) {
  if (extent.rows() == 0) return;
  table.extent = {rows, extent.integer(0, 0), extent.integer(0, 1), std::string(extent.bytes(0, 2))};
}

void add_columns(const Result& rows, const PostgresTable& table, TableStatistics& statistics) {
  statistics.columns.resize(table.fields.size());
  for (int row = 0; row < rows.rows(); ++row) {
    if (rows.bytes(row, 0) != table.schema || rows.bytes(row, 1) != table.relation) continue;
    const auto field = std::ranges::find(table.fields, rows.bytes(row, 2), &Field::name);
    if (field == table.fields.end() || rows.flag(row, 3) != table.has_children) continue;
    const auto index = static_cast<size_t>(field - table.fields.begin());
    statistics.columns[index] = read_column(rows, row, field->type, table.stored[index], statistics.rows.expected);
  }
}

/// One statement for all columns, then one for each table, and another if it has children.
std::string statistics_sql(const std::vector<TableUse>& uses, const Server& server) {
  std::set<std::string> schemas;
  std::set<std::string> relations;
  std::set<std::string> read;
  std::set<std::string> compared;
  std::set<std::string> ranged;
  std::string sizes;
  for (const auto& use : uses) {
    const PostgresTable& table = as_postgres(*use.table);
    schemas.insert(table.schema);
    relations.insert(table.relation);
    for (size_t field : use.fields) read.insert(table.fields[field].name);
    for (size_t field : use.compared) {
      // In another encoding, a common value that has no UTF-8 form would fail every query that compares the column.
      if (server.is_utf8 || has_positions(table.fields[field].type)) compared.insert(table.fields[field].name);
      if (has_positions(table.fields[field].type)) ranged.insert(table.fields[field].name);
    }
    sizes += table.is_heap ? fmt::format(kExtent, table.oid) : fmt::format("EXPLAIN SELECT FROM {};", table.sql);
    if (table.has_children) sizes += fmt::format(kFamilyExtent, table.oid);
  }
  return fmt::format(kColumnStatistics, name_array(schemas), name_array(relations), name_array(read),
                     name_array(compared), name_array(ranged)) +
         sizes;
}

}  // namespace

std::vector<TableStatistics> PostgresCatalog::statistics(const std::vector<TableUse>& uses) {
  if (uses.empty()) return {};
  const auto results = pool_.run(statistics_sql(uses, pool_.server()));
  std::vector<TableStatistics> all;
  size_t next = 1;
  for (const auto& use : uses) {
    const PostgresTable& table = as_postgres(*use.table);
    const Result& size = results.at(next++);
    all.push_back(table.is_heap ? heap_statistics(size, table) : planned_statistics(size, table));
    if (table.has_children) note_family_extent(results.at(next++), table, all.back().rows.expected);
    add_columns(results[0], table, all.back());
  }
  return all;
}

}  // namespace dalang::postgres
