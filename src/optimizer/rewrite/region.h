// A region is a tree of inner joins and filters, seen as a list of inputs and a list of predicates.
#pragma once

#include "dalang/plan/plan.h"

namespace dalang {

struct Region {
  Nodes inputs;
  Exprs predicates;  ///< Each protects those after it.
};

/// The region that starts at `node`. A filter or join that holds a predicate in place ends it, unless that is `node`.
Region flatten(const NodePtr& node);

/// Whether `predicate` is an equality of two columns whose equal values are identical, so either can stand for the
/// other.
bool equates_columns(const Expr& predicate);

/// Joins the inputs, avoiding cross products, and applies each predicate as early as it may be.
/// `filter` applies those that belong to one input.
NodePtr assemble(const Region& region, const std::function<NodePtr(const NodePtr&, Exprs)>& filter);
NodePtr assemble(const Region& region);

}  // namespace dalang
