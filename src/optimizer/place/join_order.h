#pragma once

#include "optimizer/place/memo.h"

namespace dalang {

/// Puts the plan into the memo with the orders of its joins as alternatives, so that the order is chosen together
/// with the placement. Within the budget those are all orders without needless cross products, bushy ones too;
/// past it, a few greedy ones. Returns the node that stands for the root.
NodePtr add_with_join_orders(const NodePtr& root, Memo& memo, Estimator& estimator, Budget& budget);

}  // namespace dalang
