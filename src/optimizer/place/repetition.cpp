#include "optimizer/place/repetition.h"

#include <algorithm>

namespace dalang {

Repetition::Repetition(const NodePtr& root) {
  for (const auto& node : post_order(root)) {
    if (const auto* loop = node->as<Loop>()) loops_[loop->id] = node;
  }
}

double Repetition::times(int loop) {
  if (loop == 0) return 1;
  const NodePtr& node = loops_.at(loop);
  return std::max(1.0, node->as<Loop>()->expected_iterations) * times(node);
}

}  // namespace dalang
