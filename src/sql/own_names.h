// A write's query has names that the user never wrote: the identity of the target's rows, and the aliases around the
// user's parts. These keep them out of values and messages.
#pragma once

#include "sql/json.h"
#include "sql/references.h"

namespace dalang {

/// Throws QueryError if the bound plan has a whole row of the written table as a value, since that has the identity
/// too.
void refuse_identity_in_values(const Json& bound, const std::vector<TableReference>& references);

/// One of DuckDB's errors about such a query, in the user's terms.
std::string without_own_names(const std::string& message);

}  // namespace dalang
