#pragma once

#include "program/statements/action.h"
#include "program/statements/statement_scope.h"

namespace dalang {

/// From the tokens after ASSERT. Throws QueryError, with the place.
Assertion read_assertion(const StatementScope& scope, SqlPart rest, EmbeddedConnection& connection);

}  // namespace dalang
