#pragma once

#include "sql/lowered.h"

namespace dalang {

/// LIMIT and OFFSET. Where one is a subquery, they become a filter on the rows' numbers.
Lowered lower_limit(const Json& json, Lowered input, ColumnFactory& columns);

}  // namespace dalang
