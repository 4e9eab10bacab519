#pragma once

#include "program/statements/action.h"
#include "program/statements/statement_scope.h"

namespace dalang {

/// From the tokens after COPY: a FileWrite for TO, and an insert for FROM. Throws QueryError, with the place.
StatementAction read_copy(const StatementScope& scope, SqlPart rest, EmbeddedConnection& connection);

}  // namespace dalang
