#include "catalog.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/text.h"
#include "filter_probe.h"
#include "statistics.h"
#include "write/row_identity.h"
#include "write/writer.h"

namespace dalang::sqlite {
namespace {

/// Views and virtual tables have no pages.
constexpr const char* kTables =
    "SELECT name, coalesce(rootpage, 0) = 0 FROM main.sqlite_schema WHERE type IN ('table', 'view')";

}  // namespace

SqliteCatalog::SqliteCatalog(Connection& connection, FileCache& cache, const JobEnvironment& job)
    : connection_(connection),
      cache_(cache),
      zone_is_utc_(equals_ignoring_case(job.settings.text("time_zone"), "UTC")),
      column_types_text_(job.settings.source(connection.source()).text("column_types")),
      column_types_(parse_column_overrides(connection.source(), column_types_text_)) {}

std::optional<std::string> SqliteCatalog::version() {
  const std::optional<std::string>& file = connection_.version();
  return file ? std::optional(*file + " " + column_types_text_) : std::nullopt;
}

/// A misspelled entry would otherwise do nothing.
void SqliteCatalog::check_column_types() {
  if (column_types_checked_) return;
  for (const ColumnOverride& entry : column_types_) {
    const TablePtr table = find_one(entry.table);
    if (!table && connection_.is_writing()) continue;  // It may be about to be made.
    if (!table) reject_column_overrides(connection_.source(), "there is no table " + quote_name(entry.table));
    std::vector<std::string> names;
    for (const Field& field : table->fields) names.push_back(field.name);
    if (std::ranges::none_of(names, [&](const auto& name) { return equals_ignoring_case(name, entry.column); })) {
      reject_column_overrides(connection_.source(),
                              fmt::format("{} has no column {}.{}", table->name, quote_name(entry.column),
                                          did_you_mean(entry.column, names)));
    }
  }
  column_types_checked_ = true;
}

std::vector<std::vector<TablePtr>> SqliteCatalog::find(const std::vector<TableName>& names) {
  std::vector<std::vector<TablePtr>> found(names.size());
  for (size_t i = 0; i < names.size(); ++i) {
    const TableName& name = names[i];
    if (name.kind != TableName::Kind::Name) continue;
    if (!name.schema.empty() && !equals_ignoring_case(name.schema, "main")) continue;
    check_column_types();
    if (TablePtr table = find_one(name.text)) found[i].push_back(std::move(table));
  }
  return found;
}

/// SQLite ignores case in names too, so no name is ambiguous.
TablePtr SqliteCatalog::find_one(const std::string& name) {
  Statement row = connection_.prepare(fmt::format("{} AND name = ? COLLATE NOCASE", kTables));
  sqlite3_bind_text64(row.handle(), 1, name.data(), name.size(), SQLITE_STATIC, SQLITE_UTF8);
  if (!row.step()) return nullptr;
  TablePtr& table = tables_[row.text(0)];
  const auto load = [&] { return load_table(connection_, row.text(0), row.integer(1) != 0, column_types_); };
  if (!table) table = cache_.table(version(), row.text(0), load);
  return table;
}

std::vector<TableName> SqliteCatalog::list() {
  check_column_types();
  std::vector<TableName> names;
  for (Statement row = connection_.prepare(fmt::format("{} ORDER BY name", kTables)); row.step();) {
    if (!row.text(0).starts_with("sqlite_")) names.push_back({.schema = "main", .text = row.text(0)});
  }
  return names;
}

std::vector<TableStatistics> SqliteCatalog::statistics(const std::vector<TableUse>& uses) {
  std::vector<TableStatistics> all;
  for (const TableUse& use : uses) {
    all.push_back(cache_.statistics(version(), use, [&] { return gather_statistics(connection_, use); }));
    rows_[use.table.get()] = all.back().rows.expected;
  }
  return all;
}

std::vector<std::optional<Cardinality>> SqliteCatalog::probe(const std::vector<FilterProbe>& probes) {
  std::vector<std::optional<Cardinality>> all;
  for (const FilterProbe& probe : probes) {
    const auto rows = rows_.find(probe.scan->table.get());
    all.push_back(rows != rows_.end() ? probe_filters(connection_, probe, rows->second, zone_is_utc_) : std::nullopt);
  }
  return all;
}

TablePtr SqliteCatalog::with_row_identity(const TablePtr& table) {
  return identified_table(connection_, static_cast<const SqliteTable&>(*table));
}

std::shared_ptr<Writer> SqliteCatalog::open_writer(const WriteRequest& request) {
  return std::make_shared<SqliteWriter>(connection_, request, column_types_);
}

}  // namespace dalang::sqlite
