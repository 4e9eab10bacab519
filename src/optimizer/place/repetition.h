// How often each node of a plan with loops is computed.
#pragma once

#include "dalang/plan/loops.h"

namespace dalang {

class Repetition {
 public:
  explicit Repetition(const NodePtr& root);

  /// The innermost loop whose body the node is in, or 0.
  int loop_of(const NodePtr& node) { return loops_.empty() ? 0 : scopes_.innermost(node); }
  /// The iterations of a loop over the whole job; 1 for no loop.
  double times(int loop);
  double times(const NodePtr& node) { return times(loop_of(node)); }

 private:
  LoopScopes scopes_;
  std::map<int, NodePtr> loops_;
};

}  // namespace dalang
