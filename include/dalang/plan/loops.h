// Which nodes of a plan are in which loop's body.
#pragma once

#include <unordered_map>

#include "dalang/plan/plan.h"

namespace DALANG_API dalang {

class LoopScopes {
 public:
  /// The loops on whose variables the node's rows depend. A Loop does not depend on its own.
  const std::set<int>& loops_of(const NodePtr& node);
  /// The last of them, whose every iteration computes the node again, or 0 if it is computed once.
  int innermost(const NodePtr& node);

 private:
  std::unordered_map<NodePtr, std::set<int>> known_;
};

}  // namespace DALANG_API dalang
