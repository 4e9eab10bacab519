#include "optimizer/place/conversion_graph.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "dalang/error.h"

namespace dalang {
namespace {

/// Holding data costs fresh memory, and the wait for all of it before the consumer starts.
constexpr Rates kLocalRates{.memory_ns_per_byte = 0.5};

using Tree = std::optional<ConversionTree>;

bool improves(const Tree& best, const Price& price) { return !best || price < best->price; }

}  // namespace

bool ConversionGraph::passes(const ConversionTree& tree, const Channel& channel) const {
  return std::ranges::any_of(tree.conversions, [&](size_t i) { return conversions_[i].to == channel; });
}

std::vector<size_t> ConversionGraph::path(const ConversionTree& tree, const Channel& from,
                                          const Channel& receiver) const {
  std::vector<size_t> steps;
  for (const Channel* at = &receiver; *at != from; at = &conversions_[steps.back()].from) {
    const auto step = std::ranges::find_if(tree.conversions, [&](size_t i) { return conversions_[i].to == *at; });
    if (step == tree.conversions.end() || steps.size() == tree.conversions.size()) {
      throw InternalError("a tree of conversions does not reach its receiver");
    }
    steps.push_back(*step);
  }
  std::ranges::reverse(steps);
  return steps;
}

bool ConversionGraph::avoids_process(const std::vector<size_t>& conversions) const {
  return std::ranges::none_of(conversions, [&](size_t i) { return conversions_[i].to.owner.empty(); });
}

std::vector<Conversion> ConversionGraph::local_conversions() {
  const auto hold = [](const Shipment& shipment) { return Cost{.cpu_ns = 1000, .memory_bytes = shipment.bytes}; };
  const auto replay = [](const Shipment& /*shipment*/) { return Cost{.cpu_ns = 1000}; };
  return {{Channel::stream(), Channel::table(), true, hold, kLocalRates},
          {Channel::table(), Channel::stream(), true, replay, kLocalRates}};
}

ConversionGraph::ConversionGraph(const std::vector<Conversion>& conversions) : conversions_(conversions) {
  for (const auto& conversion : conversions_) {
    for (const Channel* channel : {&conversion.from, &conversion.to}) {
      if (index_of(*channel) == channels_.size()) channels_.push_back(*channel);
    }
    ends_.emplace_back(index_of(conversion.from), index_of(conversion.to));
    const std::string& owner = conversion.from.owner;
    leaves_.push_back(!owner.empty() && (conversion.to.owner != owner || conversion.from == Channel::output_of(owner)));
  }
}

size_t ConversionGraph::index_of(const Channel& channel) const {
  return std::ranges::find(channels_, channel) - channels_.begin();
}

// Dreyfus and Wagner's recurrence for Steiner trees. The best tree from a channel to a set of receivers either
// takes a conversion first, or splits the set at that channel.
std::optional<ConversionTree> ConversionGraph::minimum_tree(const Channel& from, const std::vector<Receiver>& receivers,
                                                            const Prices& prices, bool keep_order) const {
  const size_t start = index_of(from);
  // One more column stands for channels that no conversion touches.
  std::vector<std::vector<Tree>> best(size_t{1} << receivers.size(), std::vector<Tree>(channels_.size() + 1));
  for (size_t set = 1; set < best.size(); ++set) {
    std::vector<Tree>& trees = best[set];
    const Receiver* single = std::has_single_bit(set) ? &receivers[std::countr_zero(set)] : nullptr;
    if (single != nullptr && index_of(single->channel) < channels_.size()) trees[index_of(single->channel)].emplace();
    for (size_t at = 0; at < channels_.size(); ++at) {
      for (size_t part = (set - 1) & set; part != 0 && channels_[at].reusable; part = (part - 1) & set) {
        const Tree& a = best[part][at];
        const Tree& b = best[set ^ part][at];
        if (!a || !b || !improves(trees[at], a->price + b->price)) continue;
        trees[at] = ConversionTree{a->price + b->price, a->conversions};
        trees[at]->conversions.insert(trees[at]->conversions.end(), b->conversions.begin(), b->conversions.end());
      }
    }
    for (bool changed = true; std::exchange(changed, false);) {
      for (size_t i = 0; i < conversions_.size(); ++i) {
        const auto [source, target] = ends_[i];
        if (!trees[target]) continue;
        // Only the producer has a stage that could send the rows on.
        const bool is_elsewhere = leaves_[i] && conversions_[i].from.owner != from.owner;
        if (is_elsewhere || (keep_order && !conversions_[i].keeps_order)) continue;
        const bool is_last = single != nullptr && channels_[target] == single->channel;
        if (is_last && single->repeated && !channels_[source].reusable) continue;
        const std::optional<Price> once = prices(i);
        if (!once) continue;
        const Price price = *once * (is_last ? single->reads : 1) + trees[target]->price;
        if (!improves(trees[source], price)) continue;
        trees[source] = ConversionTree{price, trees[target]->conversions};
        trees[source]->conversions.push_back(i);
        changed = true;
      }
    }
  }
  return best.back()[start];
}

}  // namespace dalang
