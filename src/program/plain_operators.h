// The relational operators that have no SQL in their arguments, and so need no binder.
#pragma once

#include "dalang/dataflow/step.h"
#include "sql/relation.h"

namespace dalang {

/// Nothing if the step is not one of them, or is a set operation on unlike types. Throws QueryError.
std::optional<Relation> lower_plain(const Step& step, const std::vector<Relation>& inputs, ColumnFactory& columns);

}  // namespace dalang
