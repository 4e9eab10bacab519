#include "catalog.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/text.h"
#include "statistics.h"

namespace dalang::sqlite {
namespace {

/// Views and virtual tables have no pages.
constexpr const char* kTables =
    "SELECT name, coalesce(rootpage, 0) = 0 FROM main.sqlite_schema WHERE type IN ('table', 'view')";

}  // namespace

SqliteCatalog::SqliteCatalog(Connection& connection, const JobEnvironment& job)
    : connection_(connection),
      column_types_(
          parse_column_types(connection.source(), job.settings.source(connection.source()).text("column_types"))) {}

/// A misspelled entry would otherwise do nothing.
void SqliteCatalog::check_column_types() {
  if (column_types_checked_) return;
  for (const ColumnType& entry : column_types_) {
    const TablePtr table = find_one(entry.table);
    if (!table) reject_column_types(connection_.source(), "there is no table " + quote_name(entry.table));
    std::vector<std::string> names;
    for (const Field& field : table->fields) names.push_back(field.name);
    if (std::ranges::none_of(names, [&](const auto& name) { return equals_ignoring_case(name, entry.column); })) {
      reject_column_types(connection_.source(),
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
  if (!table) table = load_table(connection_, row.text(0), row.integer(1) != 0, column_types_);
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
  for (const TableUse& use : uses) all.push_back(gather_statistics(connection_, use));
  return all;
}

}  // namespace dalang::sqlite
