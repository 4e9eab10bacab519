#include "optimizer/place/memo.h"

namespace dalang {

NodePtr with_inputs(const NodePtr& node, Nodes inputs) {
  if (inputs == node->inputs) return node;
  return make_node(node->op, std::move(inputs), node->columns);
}

Group& Memo::add(const NodePtr& node) {
  if (contains(node)) return group_of(node);
  for (const auto& input : node->inputs) add(input);
  return *(groups_of_[node.get()] = &groups_.emplace_back(Group{{node}}));
}

void Memo::add_alternative(Group& group, const NodePtr& node) {
  for (const auto& input : node->inputs) add(input);
  estimator_.assign(node, estimator_.shared_profile(group.alternatives[0]));
  group.alternatives.push_back(node);
  groups_of_[node.get()] = &group;
}

/// Each way in which `node` matches, as a tree whose inputs are the alternatives that matched.
Nodes Memo::matches(const Pattern& pattern, const NodePtr& node) const {
  if (!pattern.accepts(*node)) return {};
  if (pattern.inputs.empty()) return {node};
  if (pattern.inputs.size() != node->inputs.size()) return {};
  std::vector<Nodes> combinations = {{}};
  for (size_t i = 0; i < node->inputs.size(); ++i) {
    Nodes options;
    if (!pattern.inputs[i].accepts) {
      options.push_back(node->inputs[i]);
    } else {
      for (const auto& alternative : group_of(node->inputs[i]).alternatives) {
        std::ranges::move(matches(pattern.inputs[i], alternative), std::back_inserter(options));
      }
    }
    std::vector<Nodes> longer;
    for (const auto& combination : combinations) {
      for (const auto& option : options) longer.emplace_back(combination).push_back(option);
    }
    combinations = std::move(longer);
  }
  Nodes found;
  for (auto& inputs : combinations) found.push_back(with_inputs(node, std::move(inputs)));
  return found;
}

void Memo::inflate(Group& group, const std::vector<Mapping>& mappings, MappingContext& context, Budget& budget) {
  if (!inflated_.insert(&group).second) return;
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows as it is walked
  for (size_t i = 0; i < group.alternatives.size(); ++i) {
    const NodePtr node = group.alternatives[i];
    for (const auto& input : node->inputs) inflate(group_of(input), mappings, context, budget);
    for (const auto& mapping : mappings) {
      for (const auto& match : matches(mapping.pattern, node)) {
        for (const auto& result : mapping.apply(match, context)) {
          // These may have no other way to run, or only a far slower one.
          if (!node->is<Extension>() && !node->is<Loop>() && !budget.spend(1)) continue;
          const NodePtr alternative = make_node(result->op, result->inputs, node->columns);
          try {
            validate(alternative);
          } catch (const InternalError& error) {
            throw Error(std::string(error.what()) + ", after the mapping " + mapping.name);
          }
          add_alternative(group, alternative);
        }
      }
    }
  }
}

}  // namespace dalang
