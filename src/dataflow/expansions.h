// Relational forms of the datasets' operators that have no function, so that they can run inside a database.
#pragma once

#include "dalang/dataflow/step.h"
#include "dalang/plan/custom.h"

namespace dalang::detail {

Expansion as_distinct();
Expansion as_count();
Expansion as_limit(int64_t count);
/// Union keeps duplicates, and the others do not.
Expansion as_set_operation(SetOperation::Kind kind);

/// Whether some of the rows may come from the program rather than from tables. Only `native` keeps their order, and
/// takes strings that are not UTF-8, so expanding what reads them could change the answer.
bool comes_from_native(const std::vector<Flow>& flows);

}  // namespace dalang::detail
