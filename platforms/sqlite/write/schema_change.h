// Dropping a table and making it again. SQLite does not know what depends on a table, and would leave that broken.
#pragma once

#include "../table.h"
#include "dalang/platform/table_definition.h"

namespace dalang::sqlite {

/// Its CREATE TABLE.
std::string table_sql(Connection& connection, const SqliteTable& table);
bool is_strict(Connection& connection, const SqliteTable& table);

/// Throws QueryError if emptying the table would delete or change the rows of another.
void refuse_cascades(Connection& connection, const SqliteTable& table);

/// Throws QueryError if a view, or another table's trigger or foreign key, needs it.
void drop_table(Connection& connection, const SqliteTable& table);

/// Gives an empty table the new definition, and its indexes and triggers again. Throws QueryError if a view or a
/// trigger would no longer work.
void reshape_table(Connection& connection, const SqliteTable& table, const TableDefinition& definition,
                   const ColumnDeclaration& declaration);

}  // namespace dalang::sqlite
