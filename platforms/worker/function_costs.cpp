#include "function_costs.h"

#include <algorithm>
#include <cmath>

#include "dalang/native/kernel.h"
#include "dalang/text.h"

namespace dalang::worker {
namespace {

/// A request and its reply, with the Arrow streams in them.
constexpr double kRoundTripMs = 0.1;
/// To open a chain, call it once, flush it and close it. In a loop, broadcasts take the place of two of those.
constexpr double kRunMs = 4 * kRoundTripMs;
constexpr double kHostRunMs = 0.05;
constexpr double kPipeByteNs = 0.5;
constexpr double kHostByteNs = 0.05;
constexpr double kValueNs = 1;
constexpr double kHoldNs = 2;
constexpr double kCallBytes = 2 << 20;
/// A process does nothing for a function that `native` can run on threads. Only `native` is calibrated, though, and
/// on a slow machine that would make workers look better.
constexpr double kNativePreference = 20;

/// Whether the plan will use workers for the function, whatever they cost.
bool needs_worker(const Extension& extension, const Function& function) {
  const std::vector<std::string>& hinted = extension.hints.platforms;
  if (hinted.size() == 1) return equals_ignoring_case(hinted[0], "worker");
  return function.host.empty() && extension.op->implementations.size() == 1;
}

}  // namespace

void FunctionCosts::foresee(const Nodes& extensions) {
  Nodes functions;
  for (const NodePtr& node : extensions) {
    const Function* function = fusion_.function_of(*node);
    if (function == nullptr) continue;
    functions.push_back(node);
    const Extension& extension = *node->as<Extension>();
    for (const Column& column : extension.columns) giving_ns_[column.id] = function->crossing_ns;
    for (const ExprPtr& ref : extension.sources[0]) taking_ns_[ref->as<ColumnRef>()->id] = function->crossing_ns;
  }
  if (pool_ != nullptr) plan_starts(functions);
}

/// A platform has one start. If the plan pays that anyway for one program, another's is shared among its functions,
/// so that it is not free.
void FunctionCosts::plan_starts(const Nodes& functions) {
  struct Start {
    const Program* program;
    std::vector<const CustomOperator*> users{};
    bool needed = false;
  };
  std::vector<Start> starts;
  for (const NodePtr& node : functions) {
    const Function& function = *fusion_.function_of(*node);
    const auto known = std::ranges::find_if(
        starts, [&](const Start& start) { return is_same_program(*start.program, *function.program); });
    Start& start = known != starts.end() ? *known : starts.emplace_back(Start{function.program.get()});
    start.users.push_back(node->as<Extension>()->op.get());
    start.needed |= needs_worker(*node->as<Extension>(), function);
  }
  const bool any_needed = std::ranges::any_of(starts, &Start::needed);
  startup_ms_ = 0;
  start_share_ms_.clear();
  for (const auto& [program, users, needed] : starts) {
    if (pool_->has_any(*program)) continue;
    if (needed || !any_needed) {
      startup_ms_ = std::max(startup_ms_, program->start_ms);  // They start side by side.
      continue;
    }
    for (const CustomOperator* op : users) start_share_ms_[op] = program->start_ms / static_cast<double>(users.size());
  }
}

Rates FunctionCosts::rates() const {
  if (pool_ == nullptr) return {.run_ms = kHostRunMs};
  return {.startup_ms = startup_ms_,
          .cores = static_cast<double>(pool_->threads()),
          .round_trip_ms = kRoundTripMs,
          .run_ms = kRunMs};
}

double FunctionCosts::row_ns(const Node& node) const { return row_times_.ns(node, *fusion_.function_of(node)); }

Cost FunctionCosts::of_crossing(const Shipment& shipment, const ColumnTimes& times) const {
  double crossing_ns = 0;
  for (const Column& column : shipment.columns) {
    if (const auto found = times.find(column.id); found != times.end())
      crossing_ns = std::max(crossing_ns, found->second);
  }
  const double rows_ns = shipment.rows * (crossing_ns + static_cast<double>(shipment.columns.size()) * kValueNs);
  if (pool_ == nullptr) return {.cpu_ns = rows_ns + shipment.bytes * kHostByteNs};
  // Each direction has half of a call's round trip, and processes make theirs side by side.
  return {.cpu_ns = rows_ns + shipment.bytes * kPipeByteNs,
          .round_trips = shipment.bytes / kCallBytes / 2 / static_cast<double>(pool_->threads())};
}

/// Between two chains of one stage, rows come back to this process.
Cost FunctionCosts::of_cut(const NodePtr& rows, Estimates& estimates) const {
  const double count = estimates.rows(rows).expected;
  const Shipment shipment{rows->columns, count, count * estimates.row_bytes(rows)};
  const Cost back = of_fetching(shipment);
  const Cost on = of_sending(shipment);
  return {.cpu_ns = back.cpu_ns + on.cpu_ns, .round_trips = back.round_trips + on.round_trips};
}

Cost FunctionCosts::of(const NodePtr& node, Estimates& estimates) {
  const auto* extension = node->as<Extension>();
  if (extension == nullptr) return {.cpu_ns = estimates.rows(node).expected * kHoldNs};
  row_times_.learn(node, estimates);

  const NodePtr& input = node->inputs[0];
  const bool follows_chain = fusion_.function_of(*input) != nullptr && !fusion_.joins_input(*node);
  Cost cost = follows_chain ? of_cut(input, estimates) : Cost{};
  const double cores = rates().cores;
  const double rows = estimates.rows(input).expected;
  const bool is_needless =
      extension->op->find<native::Kernel>() != nullptr && !needs_worker(*extension, *fusion_.function_of(*node));
  const double work_ns = rows * row_ns(*node) * (is_needless ? kNativePreference : 1);
  const double lanes = std::clamp(std::floor(rows), 1.0, cores);
  cost.cpu_ns += work_ns;
  cost.serial_ns = work_ns / lanes - work_ns / cores;
  // The conversion has paid for one copy of a broadcast, and each process needs its own.
  for (size_t i = 1; i < node->inputs.size(); ++i) {
    const NodePtr& broadcast = node->inputs[i];
    cost.cpu_ns += (lanes - 1) * estimates.rows(broadcast).expected * estimates.row_bytes(broadcast) * kPipeByteNs;
  }
  const auto share = start_share_ms_.find(extension->op.get());
  if (share != start_share_ms_.end()) cost.serial_ns += share->second * 1e6;
  return cost;
}

}  // namespace dalang::worker
