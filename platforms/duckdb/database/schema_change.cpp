#include "schema_change.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/text.h"

namespace dalang::duck {
namespace {

/// Its first line, if the view cannot be bound.
std::optional<std::string> error_in(EmbeddedConnection& connection, const DatabaseRelation& view) {
  try {
    connection.describe("FROM " + view.quoted());
    return std::nullopt;
  } catch (const QueryError& error) {
    const std::string_view message = error.what();
    return std::string(message.substr(0, message.find('\n')));
  }
}

/// The views that work and may read the table, also through others. No others are bound, since one over a file that
/// has gone would end the transaction.
std::vector<DatabaseRelation> views_over(EmbeddedConnection& connection, const DatabaseRelation& table) {
  std::vector<DatabaseRelation> others;
  for (const auto& row : connection.rows(
           "SELECT schema_name, view_name, sql FROM duckdb_views() WHERE database_name = $1", {table.alias})) {
    others.push_back({table.alias, std::get<std::string>(row[0]), std::get<std::string>(row[1]), std::nullopt,
                      std::get<std::string>(row[2])});
  }
  std::vector<DatabaseRelation> found{table};
  for (size_t i = 0; i < found.size(); ++i) {
    const std::string name = found[i].name;
    const auto readers =
        std::ranges::partition(others, [&](const DatabaseRelation& view) { return !has_name(view.sql, name); });
    std::ranges::move(readers, std::back_inserter(found));
    others.erase(readers.begin(), readers.end());
  }
  found.erase(found.begin());
  std::erase_if(found, [&](const DatabaseRelation& view) { return error_in(connection, view).has_value(); });
  return found;
}

void refuse_if_broken(EmbeddedConnection& connection, const DatabaseTable& table,
                      const std::vector<DatabaseRelation>& views, std::string_view why) {
  for (const DatabaseRelation& view : views) {
    if (const auto error = error_in(connection, view)) {
      refuse_write(table.name, fmt::format("the view {} {}: {}", quote_name(view.name), why, *error));
    }
  }
}

}  // namespace

std::string declaration_of(const StagedColumn& column) {
  const size_t length = column.length.value_or(0);
  return column.target.type.sql() + (length > 0 ? " " + length_check(column.target.name, length) : "");
}

void drop_table(EmbeddedConnection& connection, const DatabaseTable& table) {
  const auto views = views_over(connection, table.relation);
  connection.execute("DROP TABLE " + table.relation.quoted());
  refuse_if_broken(connection, table, views, "depends on it");
}

void reshape_table(EmbeddedConnection& connection, const DatabaseTable& table, const TableDefinition& definition) {
  const DatabaseRelation& relation = table.relation;
  const auto views = views_over(connection, relation);
  const auto indexes = connection.rows(
      "SELECT sql FROM duckdb_indexes() WHERE database_name = $1 AND schema_name = $2 AND table_name = $3",
      {relation.alias, relation.schema, relation.name});
  // The file's own statements do not name the database.
  connection.execute(fmt::format("USE {}.{}", quote_name(relation.alias), quote_name(relation.schema)));
  connection.execute("DROP TABLE " + relation.quoted());
  connection.execute(fmt::format("CREATE TABLE {} {}", relation.quoted(), definition.reshaped(declaration_of)));
  for (const auto& index : indexes) {
    const auto& sql = std::get<std::string>(index[0]);
    if (!definition.uses_lost_column(sql)) connection.execute(sql);
  }
  connection.execute("RESET search_path");
  refuse_if_broken(connection, table, views, "does not fit the new columns");
}

}  // namespace dalang::duck
