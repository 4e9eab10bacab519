// SQLite tests a semi-join on ranges for each row of its table. With the ranges' ends as constants, it searches an
// index.
#pragma once

#include <deque>

#include "temp_table.h"

namespace dalang::sqlite {

/// The fragment with a filter on each indexed column that a semi-join compares with an input by `<`, `<=`, `>` or `>=`.
/// Null if there is none. `inputs` are by slot, and are filled.
NodePtr with_key_bounds(const NodePtr& root, const std::deque<TempTable>& inputs);

}  // namespace dalang::sqlite
