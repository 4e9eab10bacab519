#include "pin/channels.h"

#include <algorithm>

#include "optimizer/place/conversion_graph.h"
#include "optimizer/place/pricing.h"

namespace dalang::pinning {
namespace {

/// The estimates were weighed when the plan was made. What counts now is whether the way is open at all.
bool carries(const Conversion& edge, const std::vector<Column>& columns) {
  return edge.cost({columns, 1, 1}).has_value();
}

}  // namespace

std::optional<Channel> output_channel(Platform& platform, const std::string& owner, const std::string& name,
                                      const std::vector<Column>& columns) {
  for (const Conversion& edge : platform.conversions()) {
    const bool is_named = edge.to.owner == owner && edge.to.name == name;
    if (is_named && edge.from == Channel::output_of(platform.name()) && carries(edge, columns)) return edge.to;
  }
  return std::nullopt;
}

std::optional<Channel> input_channel(Platform& platform, const std::string& name, const std::vector<Column>& columns) {
  const std::vector<Conversion> conversions = platform.conversions();
  for (const Conversion& last : conversions) {
    if (last.from.name != name || last.to != Channel::input_of(platform.name()) || !carries(last, columns)) continue;
    const auto fills = [&](const Conversion& edge) { return edge.to == last.from && carries(edge, columns); };
    if (last.from.owner.empty() || std::ranges::any_of(conversions, fills)) return last.from;
  }
  return std::nullopt;
}

std::optional<DirectWay> direct_way(const PlatformChoice& producer, const Channel& from, const PlatformChoice& consumer,
                                    const std::string& name, const std::vector<Column>& columns) {
  std::vector<PlatformChoice> platforms = {producer};
  if (consumer.platform != producer.platform) platforms.push_back(consumer);
  const Pricing pricing(platforms, {});
  const std::vector<Conversion>& conversions = pricing.conversions();
  const Channel input = Channel::input_of(consumer.platform->name());
  const auto steps = [&](size_t i) -> std::optional<Price> {
    const Conversion& edge = conversions[i];
    const bool is_open =
        !edge.to.owner.empty() && (edge.to != input || edge.from.name == name) && carries(edge, columns);
    return is_open ? std::optional(Price{.value = 1}) : std::nullopt;
  };
  const auto tree = ConversionGraph(conversions).minimum_tree(from, {{input}}, steps, false);
  if (!tree) return std::nullopt;
  DirectWay way;
  for (const size_t i : tree->conversions) {
    if (conversions[i].to == input) way.last = conversions[i].from;
    way.must_be_only_read |= conversions[i].must_be_only_read;
    way.needs_no_inputs |= conversions[i].needs_no_inputs;
  }
  return way;
}

}  // namespace dalang::pinning
