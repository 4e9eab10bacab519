#include "table.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/platform/table_definition.h"
#include "dalang/text.h"

namespace dalang::duck {

std::string DatabaseRelation::quoted() const {
  return join({quote_name(alias), quote_name(schema), quote_name(name)}, ".");
}

std::string scanned_sql(const DatabaseRelation& relation, const std::vector<Field>& fields,
                        const std::string& identity) {
  const bool may_collate = has_keyword(relation.sql, "collate");
  if (!may_collate && identity.empty()) return relation.quoted();
  // Under other names, no column hides the rowid.
  std::vector<std::string> names;
  std::vector<std::string> columns;
  for (const Field& field : fields) {
    names.push_back(fmt::format("c{}", names.size()));
    const bool drops_collation = may_collate && field.type == TypeId::Text;
    columns.push_back(
        fmt::format("{}{} AS {}", names.back(), drops_collation ? " COLLATE \"C\"" : "", quote_name(field.name)));
  }
  if (!identity.empty()) columns.push_back("rowid AS " + quote_name(identity));
  return fmt::format("(SELECT {} FROM {} AS t({}))", join(columns, ", "), relation.quoted(), join(names, ", "));
}

std::vector<Index> unique_keys(const DatabaseTable& table, EmbeddedConnection& connection) {
  constexpr const char* kOwn = "database_name = $1 AND schema_name = $2 AND table_name = $3";
  const auto parts = connection.rows(
      fmt::format("SELECT 'constraint ' || constraint_index, constraint_type, unnest(constraint_column_names) "
                  "FROM duckdb_constraints() WHERE {0} AND constraint_type IN ('PRIMARY KEY', 'UNIQUE') UNION ALL "
                  "SELECT 'index ' || index_name, 'INDEX', unnest(coalesce(TRY_CAST(expressions AS VARCHAR[]), [''])) "
                  "FROM duckdb_indexes() WHERE {0} AND is_unique",
                  kOwn),
      {table.relation.alias, table.relation.schema, table.relation.name});
  std::map<std::string, Index> keys;
  for (const auto& part : parts) {
    const auto& kind = std::get<std::string>(part[1]);
    const auto* text = std::get_if<std::string>(&part[2]);
    const auto is_it = [&](const Field& field) {
      return text != nullptr && (equals_ignoring_case(field.name, *text) ||
                                 (kind == "INDEX" && equals_ignoring_case(quote_name(field.name), *text)));
    };
    const Index empty{.unique = true, .primary = kind == "PRIMARY KEY"};
    Index& key = keys.try_emplace(std::get<std::string>(part[0]), empty).first->second;
    key.fields.push_back(std::ranges::find_if(table.fields, is_it) - table.fields.begin());
  }
  std::vector<Index> indexes;
  for (auto& [name, key] : keys) {
    if (std::ranges::count(key.fields, table.fields.size()) == 0) indexes.push_back(std::move(key));
  }
  return indexes;
}

}  // namespace dalang::duck
