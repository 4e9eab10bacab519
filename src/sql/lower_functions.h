// DuckDB's calls of functions. Binding moves some arguments into a function's own data, and this puts them back.
#pragma once

#include "sql/lower_expression.h"

namespace dalang {

/// One name for each function, so that a dialect needs one row for it.
std::string canonical_name(const Json& call);
/// The arguments of a scalar or aggregate function, as SQL would give them.
Exprs lower_arguments(const Json& call, const Positions& input);
ExprPtr lower_function(const Json& call, const Positions& input);

}  // namespace dalang
