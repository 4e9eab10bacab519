#include "optimizer/place/confinement.h"

#include <algorithm>

#include "dalang/text.h"

namespace dalang {

const Hints* hints_of(const Node& node) {
  if (const auto* extension = node.as<Extension>()) return &extension->hints;
  return node.is<Hinted>() ? &node.as<Hinted>()->hints : nullptr;
}

bool is_named(const Platform& platform, const std::vector<std::string>& names) {
  return std::ranges::any_of(names, [&](const std::string& name) {
    return equals_ignoring_case(name, platform.kind()) || equals_ignoring_case(name, platform.name());
  });
}

bool is_allowed(const PlatformChoice& choice, const std::vector<std::string>& names) {
  const auto means_trusted = [](const std::string& name) { return equals_ignoring_case(name, kTrustedPlatforms); };
  if (std::ranges::any_of(names, means_trusted) && (choice.embedded || choice.cluster)) return true;
  std::vector<std::string> others;
  std::ranges::remove_copy_if(names, std::back_inserter(others), means_trusted);
  return is_named(*choice.platform, others);
}

const std::vector<std::string>* Confinement::platforms_for(const NodePtr& node) const {
  return node->is<Scan>() || node->is<Hinted>() ? nullptr : platforms_.at(&memo_.group_of(node));
}

void Confinement::visit(const NodePtr& node, const std::vector<std::string>* platforms) {
  const Group& group = memo_.group_of(node);
  const NodePtr& first = group.alternatives[0];
  if (const Hints* hints = hints_of(*first)) platforms = hints->platforms.empty() ? nullptr : &hints->platforms;
  if (!platforms_.emplace(&group, platforms).second) return;
  // An Extension's hints are for its expansions too, which end at its own inputs.
  if (first->is<Extension>()) {
    for (const auto& input : first->inputs) visit(input, nullptr);
  }
  for (const auto& alternative : group.alternatives) {
    for (const auto& input : alternative->inputs) visit(input, platforms);
  }
}

}  // namespace dalang
