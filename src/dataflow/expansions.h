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

/// Whether the step's rows come in an order that only `native` keeps. Expanding what reads them could lose it.
bool has_native_order(const Step& step);

}  // namespace dalang::detail
