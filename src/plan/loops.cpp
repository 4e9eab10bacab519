#include "dalang/plan/loops.h"

namespace dalang {

const std::set<int>& LoopScopes::loops_of(const NodePtr& node) {
  if (const auto found = known_.find(node); found != known_.end()) return found->second;
  std::set<int> loops;
  for (const auto& input : node->inputs) {
    const std::set<int>& below = loops_of(input);
    loops.insert(below.begin(), below.end());
  }
  if (const auto* variable = node->as<LoopVariable>()) loops.insert(variable->loop);
  if (const auto* loop = node->as<Loop>()) loops.erase(loop->id);
  return known_[node] = std::move(loops);
}

int LoopScopes::innermost(const NodePtr& node) {
  const std::set<int>& loops = loops_of(node);
  return loops.empty() ? 0 : *loops.rbegin();
}

}  // namespace dalang
