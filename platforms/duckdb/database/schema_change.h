// Dropping a table and making it again. DuckDB does not know which views read a table, and would leave them broken.
#pragma once

#include "dalang/platform/table_definition.h"
#include "table.h"

namespace dalang::duck {

/// For a new column. DuckDB forgets the `n` of `VARCHAR(n)`, so a length becomes a constraint.
std::string declaration_of(const StagedColumn& column);

/// Throws QueryError if a view or a foreign key needs it.
void drop_table(EmbeddedConnection& connection, const DatabaseTable& table);

/// Makes the table again, empty, with the new definition and its indexes. Throws QueryError if a view would no longer
/// work, or a foreign key refers to it.
void reshape_table(EmbeddedConnection& connection, const DatabaseTable& table, const TableDefinition& definition);

}  // namespace dalang::duck
