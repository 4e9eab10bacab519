#include "optimizer/place/chosen_plan.h"

#include <algorithm>

#include "optimizer/place/key_shipping.h"

namespace dalang {

const ChosenPlan::Built& ChosenPlan::built(const Candidate& candidate) {
  if (const auto found = built_.find(&candidate); found != built_.end()) return found->second;
  const Node& node = *candidate.node;
  Built result;
  if (is_key_reduction(node)) {
    result = built(*candidate.inputs[0]);
    ++result.open_reductions;
  } else if (!makes_keys(node)) {
    Nodes inputs;
    if (node.is<Reuse>()) {
      const Group* group = &memo_.group_of(node.inputs[0]);
      const auto shared =
          std::ranges::find_if(placement_.shared, [&](const auto& entry) { return entry.first == group; });
      inputs.push_back(node_of(*shared->second));
    }
    for (const auto& input : candidate.inputs) {
      inputs.push_back(node_of(*input));
      result.open_reductions += built(*input).open_reductions;
    }
    Operator op = node.op;
    if (key_source_of(node)) {
      std::get<Join>(op).key_source.reset();
      --result.open_reductions;
    }
    result.node = make_node(std::move(op), std::move(inputs), node.columns);
  }
  return built_[&candidate] = std::move(result);
}

}  // namespace dalang
