// The part of the search that finds how rows get from one stage to another.
#include <algorithm>
#include <utility>

#include "dalang/plan/properties.h"
#include "optimizer/place/enumerator.h"
#include "optimizer/place/key_shipping.h"

namespace dalang {
namespace {

/// Whether the order of the operator's inputs means nothing to it.
bool ignores_order(const Node& node) {
  const auto* aggregate = node.as<Aggregate>();
  if (aggregate == nullptr) return node.is<Join>() || node.is<SetOperation>() || node.is<Sort>();
  constexpr std::string_view kOrderless[] = {"count", "sum", "avg", "min", "max"};
  return std::ranges::all_of(
      aggregate->calls, [&](const AggregateCall& call) { return std::ranges::count(kOrderless, call.function) > 0; });
}

}  // namespace

bool needs_order(const Node& node, size_t input) { return !ignores_order(node) && is_ordered(*node.inputs[input]); }

Shipment Enumerator::shipment(const NodePtr& node) const {
  const double rows = estimator_.rows(node).expected;
  return {node->columns, rows, rows * estimator_.row_bytes(node)};
}

const Channel* Enumerator::site_of(const NodePtr& node) const {
  const auto in = [](const auto& channels, const auto& key) {
    const auto found = channels.find(key);
    return found != channels.end() ? &found->second : nullptr;
  };
  const Node& first = *memo_.group_of(node).alternatives[0];
  if (first.is<Hinted>()) return site_of(first.inputs[0]);
  if (const auto* held = first.as<Held>()) return in(held_in_, held->id);
  if (const auto* loop = first.as<Loop>()) return in(premises_.residences, std::pair(loop->id, size_t{0}));
  const auto* variable = first.as<LoopVariable>();
  if (variable == nullptr || variable->kind != LoopVariable::Kind::Current) return nullptr;
  return in(premises_.residences, std::pair(variable->loop, variable->variable));
}

Channel Enumerator::origin(const NodePtr& node, size_t from) const {
  const Channel* site = platforms_[from].platform == &control_platform() ? site_of(node) : nullptr;
  return site != nullptr ? *site : Channel::output_of(names_[from]);
}

const Channel* Enumerator::residence(const Node& reader, size_t input) const {
  const auto* loop = reader.as<Loop>();
  if (loop == nullptr) return nullptr;
  const auto found = premises_.residences.find({loop->id, input % loop->variables()});
  return found != premises_.residences.end() ? &found->second : nullptr;
}

std::optional<ConversionTree> Enumerator::tree(const NodePtr& node, const Channel& from,
                                               const std::vector<Receiver>& to, Reading reading) const {
  auto& known = conversion_prices_[&memo_.group_of(node)];
  known.resize(pricing_.conversions().size());
  // Each route from or to such a platform counts as displaced, and a preferred conversion makes up for one. If only
  // those from it did, a plan would escape by sending all other rows there.
  const auto prefers = [&](const Channel& end) { return std::ranges::count(preferring_, end.owner) > 0; };
  const auto counts = [&](const Receiver& receiver) {
    const Channel& end = receiver.channel;
    return !end.owner.empty() && end.owner != from.owner && (prefers(from) || prefers(end));
  };
  const bool has_wish = std::ranges::any_of(to, counts);
  const auto price = [&](size_t conversion) -> std::optional<Price> {
    const Conversion& edge = pricing_.conversions()[conversion];
    const bool runs_anew = reading.shared && pricing_.runs_query(conversion);
    if (runs_anew || (reading.fed && edge.needs_no_inputs) || premises_.closed.contains(conversion))
      return std::nullopt;
    auto& entry = known[conversion];
    if (!entry) {
      const auto charge = pricing_.of_conversion(conversion, shipment(node));
      entry.emplace(charge ? std::optional(charge->price) : std::nullopt);
    }
    return *entry && has_wish && edge.preferred ? **entry + Price{-1} : *entry;
  };
  auto way = graph_.minimum_tree(from, to, price, reading.ordered);
  if (way && has_wish) {
    way->price.displaced = std::max(way->price.displaced + static_cast<int>(std::ranges::count_if(to, counts)), 0);
  }
  return way;
}

std::optional<ConversionTree> Enumerator::route(const NodePtr& node, size_t from, const std::vector<size_t>& to,
                                                Reading reading) const {
  std::vector<Receiver> receivers;
  receivers.reserve(to.size());
  for (size_t platform : to)
    receivers.push_back({Channel::input_of(names_[platform]), reading.repeated, reading.reads});
  return tree(node, origin(node, from), receivers, reading);
}

std::optional<ConversionTree> Enumerator::route_to_user(const NodePtr& node, size_t from) const {
  return tree(node, origin(node, from), {{Channel::stream()}}, {.ordered = is_ordered(*node)});
}

std::optional<ConversionTree> Enumerator::route_to_target(const Candidate& result) const {
  if (!target_ || target_ == result.platform || root_->is<Results>()) return std::nullopt;
  auto way = route(root_, result.platform, {*target_}, {.ordered = is_ordered(*root_), .fed = result.fed});
  return way && graph_.avoids_process(way->conversions) ? way : std::nullopt;
}

std::optional<Price> Enumerator::delivery_price(const Candidate& result) const {
  // About half of an upload is storing the rows, which the write does wherever they come from.
  constexpr double kMoving = 0.5;
  const auto fetch = route_to_user(root_, result.platform);
  if (!fetch) return std::nullopt;
  if (writes_result(result.platform)) return Price{};
  if (const auto direct = route_to_target(result)) return direct->price * kMoving;
  const auto upload = writer_ ? route(root_, result.platform, {*writer_}, {.shared = true}) : std::nullopt;
  return upload ? (fetch->price + upload->price) * kMoving : fetch->price;
}

Enumerator::Arrival Enumerator::arrival_at(const NodePtr& reader, size_t platform, size_t input) {
  const Channel* place = residence(*reader, input);
  return {platform,
          repetition_.loop_of(reader),
          needs_order(*reader, input),
          key_source_of(*reader) == input,
          place,
          place != nullptr && input < reader->as<Loop>()->variables()};
}

std::optional<ConversionTree> Enumerator::route_to_reader(const Candidate& rows, size_t to, const NodePtr& reader,
                                                          size_t input) {
  return route_to(rows.node, rows.platform, arrival_at(reader, to, input), rows.fed);
}

std::optional<ConversionTree> Enumerator::route_to(const NodePtr& node, size_t from, Arrival at, bool fed) {
  if (at.residence != nullptr) return route_to_residence(node, from, at, fed);
  const auto way = [&](Reading reading) {
    reading.ordered = at.ordered;
    reading.fed = fed;
    return route(node, from, {at.platform}, reading);
  };
  if (at.loop <= repetition_.loop_of(node)) return way({.repeated = at.held});
  const double reads = repetition_.times(at.loop) / repetition_.times(node);
  if (auto once = way({.repeated = true, .reads = reads})) return once;
  // The platform can keep nothing, so the rows go the whole way in each iteration.
  auto each_time = way({.shared = true});
  if (each_time) each_time->price = each_time->price * reads;
  return each_time;
}

std::optional<ConversionTree> Enumerator::route_to_residence(const NodePtr& node, size_t from, Arrival at, bool fed) {
  const Channel& residence = *std::exchange(at.residence, nullptr);
  const Channel start = origin(node, from);
  if (start == residence) return ConversionTree{};
  if (start.owner == residence.owner) return tree(node, start, {{residence}}, {.ordered = at.ordered});
  if (!at.is_first_value) return std::nullopt;
  // The loop holds it here, and its readers on the cluster send it there in the first iteration.
  auto way = route_to(node, from, at, fed);
  const auto upload = tree(node, Channel::table(), {{Channel::input_of(residence.owner)}}, {.ordered = at.ordered});
  if (!way || !upload) return std::nullopt;
  way->price = way->price + upload->price;
  return way;
}

bool Enumerator::needs_no_route(const NodePtr& node, size_t from, Arrival at) {
  if (from != at.platform || at.held || at.loop > repetition_.loop_of(node)) return false;
  return platforms_[from].platform != &control_platform() || (at.residence == nullptr && site_of(node) == nullptr);
}

}  // namespace dalang
