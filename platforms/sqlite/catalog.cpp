#include "catalog.h"

#include "dalang/text.h"
#include "statistics.h"

namespace dalang::sqlite {
namespace {

/// Views and virtual tables have no pages.
constexpr const char* kTables =
    "SELECT name, coalesce(rootpage, 0) = 0 FROM main.sqlite_schema WHERE type IN ('table', 'view')";

}  // namespace

std::vector<std::vector<TablePtr>> SqliteCatalog::find(const std::vector<TableName>& names) {
  std::vector<std::vector<TablePtr>> found(names.size());
  for (size_t i = 0; i < names.size(); ++i) {
    const TableName& name = names[i];
    if (name.kind != TableName::Kind::Name) continue;
    if (!name.schema.empty() && !equals_ignoring_case(name.schema, "main")) continue;
    if (TablePtr table = find_one(name.text)) found[i].push_back(std::move(table));
  }
  return found;
}

/// SQLite ignores case in names too, so no name is ambiguous.
TablePtr SqliteCatalog::find_one(const std::string& name) {
  Statement row = connection_.prepare(std::string(kTables) + " AND name = ? COLLATE NOCASE");
  sqlite3_bind_text64(row.handle(), 1, name.data(), name.size(), SQLITE_STATIC, SQLITE_UTF8);
  if (!row.step()) return nullptr;
  TablePtr& table = tables_[row.text(0)];
  if (!table) table = load_table(connection_, row.text(0), row.integer(1) != 0);
  return table;
}

std::vector<std::string> SqliteCatalog::list() {
  std::vector<std::string> names;
  for (Statement row = connection_.prepare(std::string(kTables) + " ORDER BY name"); row.step();) {
    if (!row.text(0).starts_with("sqlite_")) names.push_back(connection_.source() + ".main." + row.text(0));
  }
  return names;
}

std::vector<TableStatistics> SqliteCatalog::statistics(const std::vector<TableUse>& uses) {
  std::vector<TableStatistics> all;
  for (const TableUse& use : uses) all.push_back(gather_statistics(connection_, use));
  return all;
}

}  // namespace dalang::sqlite
