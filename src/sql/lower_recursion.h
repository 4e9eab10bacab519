// Recursive queries as loops, wherever a loop means the same.
#pragma once

#include "sql/lowered.h"

namespace dalang {

/// A reader of all columns of a recursion's one variable.
NodePtr read_variable(const Loop& loop, LoopVariable::Kind kind, ColumnFactory& columns);

/// `base UNION [ALL] term`. `loop` has its id and columns, and `term` reads its variable. Throws NotLowered.
NodePtr make_recursion(Loop loop, Lowered base, Lowered term, bool keeps_duplicates, ColumnFactory& columns);

/// A recursion may be endless but for a LIMIT above it. This makes each such loop ordered, so that no placement holds
/// its rows before they reach the limit. Throws NotLowered where order cannot ensure that.
NodePtr stream_recursions_to_limits(const NodePtr& root);

/// The same where order can ensure it, and nothing elsewhere. For a plan of several queries, which cannot run whole.
NodePtr order_limited_recursions(const NodePtr& root);

}  // namespace dalang
