#pragma once

#include "dalang/plan/plan.h"

namespace dalang {

/// A copy of a plan whose columns have new ids. `renamed` gets a reference to each new column, by the old id.
/// What a Reuse reads is not copied.
NodePtr with_new_columns(const NodePtr& node, ColumnFactory& columns, Substitution& renamed);

}  // namespace dalang
