// A placement as a logical plan again.
#pragma once

#include "optimizer/place/enumerator.h"

namespace dalang {

/// Builds the plan of the chosen alternatives, without the sending of keys, which is not part of its meaning.
class ChosenPlan {
 public:
  ChosenPlan(const Placement& placement, const Memo& memo) : placement_(placement), memo_(memo) {}

  /// The node for which a candidate's rows can stand. Null if they are keys.
  NodePtr node_of(const Candidate& candidate) { return built(candidate).node; }
  /// Whether it has fewer rows than that node, because it is reduced to the keys of a join above it.
  bool is_reduced(const Candidate& candidate) { return built(candidate).open_reductions > 0; }

 private:
  struct Built {
    NodePtr node;
    int open_reductions = 0;
  };

  const Built& built(const Candidate& candidate);

  const Placement& placement_;
  const Memo& memo_;
  std::unordered_map<const Candidate*, Built> built_;
};

}  // namespace dalang
