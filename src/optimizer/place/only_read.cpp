#include "optimizer/place/only_read.h"

#include <algorithm>

namespace dalang {
namespace {

bool reads_tables(const Stage& stage) {
  return std::ranges::any_of(post_order(stage.fragment.root), [](const NodePtr& node) {
    return node->is<RawSql>() || (node->inputs.empty() && !node->is<Input>() && !node->is<Values>());
  });
}

}  // namespace

bool is_only_read(const PlacedPlan& plan, size_t stage, size_t slot, const std::vector<PlatformChoice>& platforms) {
  const size_t index = plan.stages[stage].producers.at(slot);
  const Stage& producer = plan.stages[index];
  const auto own = std::ranges::find(platforms, producer.platform, &PlatformChoice::platform);
  if (own == platforms.end() || plan.stages[stage].loop || producer.loop) return false;
  if (plan.readers_of(index).size() != 1) return false;

  const auto is_read_otherwise = [&](const PlatformChoice& choice) {
    return choice.in_use || std::ranges::any_of(plan.stages, [&](const Stage& other) {
             return &other != &producer && other.platform == choice.platform && reads_tables(other);
           });
  };
  // One database may be attached under several names.
  return std::ranges::none_of(platforms, [&](const PlatformChoice& choice) {
    const bool is_same = &choice == &*own || (!own->identity.empty() && choice.identity == own->identity);
    return is_same && is_read_otherwise(choice);
  });
}

}  // namespace dalang
