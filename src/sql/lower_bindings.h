#pragma once

#include "sql/json.h"

namespace dalang {

/// The operator with positions in place of the names of columns. DuckDB does that itself, but not below a table
/// function.
Json with_positions(Json op);

}  // namespace dalang
