// The statements that write a table. Each takes the tokens after its first word, and throws QueryError with the place.
#pragma once

#include "program/statements/statement_scope.h"

namespace dalang {

StatementWrite read_create_table(const StatementScope& scope, SqlPart rest, EmbeddedConnection& connection);
StatementWrite read_drop_table(SqlPart rest);
StatementWrite read_truncate(const StatementScope& scope, SqlPart rest);

// For these, DuckDB has found the syntax right.

StatementWrite read_insert(const StatementScope& scope, SqlPart rest);
StatementWrite read_update(const StatementScope& scope, SqlPart rest);
StatementWrite read_delete(const StatementScope& scope, SqlPart rest);
StatementWrite read_merge(const StatementScope& scope, SqlPart rest);

}  // namespace dalang
