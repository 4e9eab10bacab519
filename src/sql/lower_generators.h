// The operators that make rows from expressions, which may read the rows of an input, as after LATERAL.
#pragma once

#include "sql/lowered.h"

namespace dalang {

/// VALUES: its rows, once for each row of `input`.
Lowered lower_values(const Json& values, Lowered input, ColumnFactory& columns);

/// `unnest`, `range` or `generate_series` after FROM, whose arguments are the first positions of `input`.
Lowered lower_table_function(const Json& get, Lowered input, ColumnFactory& columns);

}  // namespace dalang
