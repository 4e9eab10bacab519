// Moves a test of some keys down a part of the memo, towards the scan that they come from.
#pragma once

#include "optimizer/place/memo.h"

namespace dalang {

/// Gives a node with the columns of `rows`, and those of its rows whose `keys` pass a test.
using Reduce = std::function<NodePtr(const NodePtr& rows, const Exprs& keys)>;

/// Whether a test of `key` can move below the node's projections, and below its aggregate if it has one.
bool reaches_down(const Node& node, const ExprPtr& key);

/// Adds groups for the rows of `node` whose keys pass, in each of its join orders. Gives the top one's first node.
NodePtr add_reduced(const NodePtr& node, const Exprs& keys, const Reduce& reduce, Memo& memo, Budget& budget);

}  // namespace dalang
