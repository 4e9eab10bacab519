#pragma once

#include "dalang/platform/embedded.h"
#include "dalang/sqlgen/duckdb_dialect.h"

namespace dalang::duck {

inline constexpr std::string_view kDefaultSchema = "main";

/// A table or a view, as the file lists it.
struct DatabaseRelation {
  std::string alias;  ///< Of the file.
  std::string schema;
  std::string name;
  std::optional<double> rows;  ///< A view has none.
  std::string sql;             ///< Its CREATE statement.

  /// Its full name in the embedded database.
  std::string quoted() const;
};

struct DatabaseTable : DuckDbTable {
  DatabaseRelation relation;
};

/// What a scan reads: the table, with text that compares by bytes. With `identity`, its rowid follows under that name.
std::string scanned_sql(const DatabaseRelation& relation, const std::vector<Field>& fields,
                        const std::string& identity = "");

/// Its primary key and its UNIQUE constraints, and those of its unique indexes that are on plain columns.
std::vector<Index> unique_keys(const DatabaseTable& table, EmbeddedConnection& connection);

}  // namespace dalang::duck
