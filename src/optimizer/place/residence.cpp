#include "optimizer/place/residence.h"

#include <algorithm>

namespace dalang {
namespace {

/// With more variables, only the largest one, the largest two and so on are tried.
constexpr size_t kMostCombined = 4;

using VariableId = std::pair<int, size_t>;

std::optional<Channel> keeping_channel(Platform& platform) {
  for (const Conversion& edge : platform.conversions()) {
    const bool keeps = edge.to.owner == platform.name() && edge.to.reusable;
    if (keeps && edge.from == Channel::output_of(platform.name())) return edge.to;
  }
  return std::nullopt;
}

/// The largest first. The driver itself reads a guard, and a variable that has a history.
std::vector<VariableId> movable_variables(const NodePtr& root, Estimator& estimator) {
  std::set<VariableId> recorded;
  std::multimap<double, VariableId, std::greater<>> by_bytes;
  for (const auto& node : post_order(root)) {
    if (const auto* variable = node->as<LoopVariable>(); variable && variable->kind == LoopVariable::Kind::History) {
      recorded.emplace(variable->loop, variable->variable);
    }
    const auto* loop = node->as<Loop>();
    for (size_t i = 0; loop != nullptr && i < loop->variables(); ++i) {
      if (loop->guard == i || (i == 0 && loop->history) || recorded.contains({loop->id, i})) continue;
      const NodePtr& next = node->inputs[loop->variables() + i];
      by_bytes.emplace(estimator.rows(next).expected * estimator.row_bytes(next), VariableId{loop->id, i});
    }
  }
  std::vector<VariableId> variables;
  for (const auto& [bytes, variable] : by_bytes) variables.push_back(variable);
  return variables;
}

}  // namespace

std::vector<Residences> residences_on_clusters(const NodePtr& root, const std::vector<PlatformChoice>& platforms,
                                               Estimator& estimator, Budget& budget) {
  std::vector<Residences> all;
  for (const PlatformChoice& choice : platforms) {
    const auto channel = choice.cluster && choice.may_compute ? keeping_channel(*choice.platform) : std::nullopt;
    if (!channel) continue;
    const std::vector<VariableId> variables = movable_variables(root, estimator);
    const bool combines = variables.size() <= kMostCombined;
    if (!combines) budget.give_up();
    std::vector<Residences> own(1);
    for (const VariableId& variable : variables) {
      const size_t before = own.size();
      for (size_t i = combines ? 0 : before - 1; i < before; ++i) {
        Residences more = own[i];
        more.emplace(variable, *channel);
        own.push_back(std::move(more));
      }
    }
    all.insert(all.end(), own.begin() + 1, own.end());
  }
  return all;
}

}  // namespace dalang
