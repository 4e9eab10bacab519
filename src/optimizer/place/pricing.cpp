#include "optimizer/place/pricing.h"

#include <algorithm>

#include "optimizer/place/conversion_graph.h"

namespace dalang {
namespace {

double factor(const std::map<Work, double>& factors, Work work) {
  const auto found = factors.find(work);
  return found != factors.end() ? found->second : 1;
}

Rates measured(Rates rates, const Calibration& calibration) {
  const double round_trip_ms = calibration.round_trip_ms.value_or(rates.round_trip_ms);
  rates.run_ms =
      std::max(0.0, rates.run_ms - rates.round_trip_ms) * factor(calibration.slowness, Work::Start) + round_trip_ms;
  rates.run_ms = calibration.run_ms.value_or(rates.run_ms);
  // A platform that states none has started already.
  if (rates.startup_ms > 0) {
    rates.startup_ms = calibration.startup_ms.value_or(rates.startup_ms * factor(calibration.slowness, Work::Start));
  }
  rates.round_trip_ms = round_trip_ms;
  rates.cores = calibration.cores.value_or(rates.cores);
  rates.network_ns_per_byte = calibration.network_ns_per_byte.value_or(rates.network_ns_per_byte);
  return rates;
}

Work work_of(const Node& node, const Method& method) {
  if (method.uses_index || method.looked_up_input) return Work::Lookup;
  if (node.is<Scan>()) return Work::Scan;
  if (node.is<Join>() || node.is<SetOperation>()) return Work::Join;
  if (node.is<Aggregate>()) return Work::Aggregate;
  return node.is<Sort>() || node.is<Window>() ? Work::Sort : Work::Compute;
}

}  // namespace

Pricing::Pricing(const std::vector<PlatformChoice>& platforms, CostModel objective)
    : platforms_(platforms),
      objective_(std::move(objective)),
      conversions_(ConversionGraph::local_conversions()),
      edges_(conversions_.size()) {
  for (size_t i = 0; i < platforms.size(); ++i) {
    rates_.push_back(measured(platforms[i].platform->rates(), platforms[i].calibration));
    add_own_conversions(i);
    for (const PlatformChoice& other : platforms) {
      if (&other != &platforms[i] && other.platform != &control_platform()) add_direct_conversions(i, other);
    }
  }
}

void Pricing::add_own_conversions(size_t platform) {
  const PlatformChoice& choice = platforms_[platform];
  std::vector<Conversion> own = choice.platform->conversions();
  const Channel input = Channel::input_of(choice.platform->name());
  // The channels that its output reaches without leaving it.
  std::vector<Channel> outputs = {Channel::output_of(choice.platform->name())};
  for (size_t i = 0; i < outputs.size(); ++i) {
    for (const Conversion& edge : own) {
      const bool stays = edge.from == outputs[i] && edge.to.owner == input.owner && edge.to != input;
      if (stays && std::ranges::count(outputs, edge.to) == 0) outputs.push_back(edge.to);
    }
  }
  for (Conversion& edge : own) {
    const bool gives = edge.to.owner.empty() || (edge.to != input && std::ranges::count(outputs, edge.from) > 0);
    edges_.push_back({.owner = platform, .is_producers = gives});
    edge.rates = measured(edge.rates, choice.calibration);
    conversions_.push_back(std::move(edge));
  }
}

void Pricing::add_direct_conversions(size_t platform, const PlatformChoice& producer) {
  const PlatformChoice& choice = platforms_[platform];
  for (Conversion& edge : choice.platform->conversions_from(*producer.platform)) {
    const double network_ns_per_byte = edge.rates.network_ns_per_byte;
    edge.rates = measured(edge.rates, choice.calibration);
    edge.rates.network_ns_per_byte = network_ns_per_byte;
    const bool is_kept = producer.cluster && edge.from.reusable;
    edges_.push_back({.owner = platform, .runs_query = edge.from.owner == producer.platform->name() && !is_kept});
    conversions_.push_back(std::move(edge));
  }
}

Charge Pricing::charge(std::optional<size_t> platform, Usage usage) const {
  const double calibrated_ms = usage.ms;
  if (platform) {
    const PlatformChoice& choice = platforms_[*platform];
    usage.ms *= factor(choice.corrections, usage.work);
    if (choice.platform != &control_platform()) usage.platform = choice.platform;
  }
  return {usage.work, calibrated_ms, {.value = objective_ ? objective_(usage) : usage.ms, .ms = usage.ms}};
}

Cost Pricing::calibrated(size_t platform, Work work, Cost cost) const {
  const double slowness = factor(platforms_[platform].calibration.slowness, work);
  cost.cpu_ns *= slowness;
  cost.serial_ns *= slowness;
  return cost;
}

Charge Pricing::of_start(size_t platform) const {
  return charge(platform, {.work = Work::Start, .ms = platforms_[platform].started ? 0 : rates_[platform].startup_ms});
}

Charge Pricing::of_run(size_t platform) const {
  return charge(platform, {.work = Work::Start, .ms = rates_[platform].run_ms});
}

Charge Pricing::of_method(size_t platform, const Node& node, const Method& method, double rows) const {
  const Work work = work_of(node, method);
  const Cost cost = calibrated(platform, work, method.cost);
  return charge(platform,
                {.work = work, .node = &node, .cost = cost, .ms = rates_[platform].milliseconds(cost), .rows = rows});
}

std::optional<Charge> Pricing::of_conversion(size_t conversion, const Shipment& shipment) const {
  const Conversion& edge = conversions_[conversion];
  std::optional<Cost> cost = edge.cost(shipment);
  if (!cost) return std::nullopt;
  const auto [platform, gives, runs_query] = edges_[conversion];
  const bool keeps = gives && !edge.to.owner.empty() && edge.to.reusable;
  const Work work = keeps ? Work::Compute : gives || !platform ? Work::Fetch : Work::Send;
  if (platform) cost = calibrated(*platform, work, *cost);
  // Bytes count as moved once, where they enter or leave the platform.
  const bool crosses = edge.from.owner != edge.to.owner;
  return charge(platform, {.work = work,
                           .cost = *cost,
                           .ms = edge.rates.milliseconds(*cost),
                           .rows = shipment.rows,
                           .bytes = crosses ? shipment.bytes : 0});
}

}  // namespace dalang
