#include "optimizer/replan/replanner.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "optimizer/replan/checkpoint_cuts.h"
#include "optimizer/replan/going_on.h"

namespace dalang {
namespace {

/// A new plan is taken if it costs at most this share of going on. Less of a gain is within the prices' own error.
constexpr double kWorthSwitching = 0.7;
/// About what it takes to stop a plan, place the rest and start that.
constexpr double kSwitchMs = 5;
constexpr double kPlacingMsPerOperator = 0.5;

/// What the open stages do and where, without what differs between two placements of the same choices.
std::multiset<std::string> outline(const PlacedPlan& plan, const std::function<bool(size_t)>& counts) {
  std::multiset<std::string> lines;
  for (size_t i = 0; i < plan.stages.size(); ++i) {
    const Stage& stage = plan.stages[i];
    if (is_control(*stage.fragment.root) || !counts(i)) continue;
    std::string line = stage.platform->name();
    for (const auto& node : post_order(stage.fragment.root)) {
      line += " " + operator_name(node->op);
      if (const auto* input = node->as<Input>()) line += " " + stage.fragment.inputs[input->slot].channel.name;
      if (!node->inputs.empty()) continue;
      const auto estimate = stage.fragment.estimates.find(node.get());
      if (estimate != stage.fragment.estimates.end() && estimate->second.uses_index) line += " by index";
      for (const Column& column : node->columns) line += " " + column.name;
    }
    lines.insert(std::move(line));
  }
  return lines;
}

/// Only the executor can have a loop's Iteration variable count on, so a mapping must not take such a loop from it.
bool counts_on(const OptimizedPlan& next, const Handover& handover) {
  const auto reads_iteration = [&](const NodePtr& node) {
    const auto* variable = node->as<LoopVariable>();
    return variable != nullptr && variable->kind == LoopVariable::Kind::Iteration &&
           handover.iterations.contains(variable->loop);
  };
  return std::ranges::none_of(post_order(next.logical), reads_iteration) ||
         std::ranges::any_of(post_order(next.chosen.root), reads_iteration);
}

/// The next plan finds the platforms of this one started, and cannot be the first to read their databases.
void note_use(const PlacedPlan& plan, OptimizerOptions& options) {
  for (PlatformChoice& choice : options.platforms) {
    if (std::ranges::count(plan.stages, choice.platform, &Stage::platform) == 0) continue;
    choice.in_use = true;
    choice.started |= choice.cluster;
  }
}

std::string cause_of(const PlacedPlan& plan, const Standing& standing, bool forced) {
  const std::string seen =
      standing.loop ? fmt::format("after iteration {} of stage {}, the variable of stage {} had {} rows",
                                  standing.loop->iterations, standing.loop->stage, standing.stage, standing.rows)
                    : fmt::format("stage {} gave {} rows", standing.stage, standing.rows);
  if (forced) return seen + ", and optimizer.force_replans is set";
  return fmt::format("{}, where the plan was made for {:.0f} ({:.0f} to {:.0f})", seen,
                     plan.stages[standing.stage].rows.expected, standing.checkpoint.low, standing.checkpoint.high);
}

}  // namespace

std::optional<Replanner::Proposal> Replanner::propose(const OptimizedPlan& plan, const Standing& standing,
                                                      std::vector<Fate> fates) const {
  Remainder rest = remainder_of(plan, standing, fates, handover_);
  OptimizerOptions options = options_;
  options.held = std::move(rest.profiles);
  options.held_in = std::move(rest.held_in);
  note_use(plan.placed, options);
  try {
    OptimizedPlan next = place(std::move(rest.plan), options);
    if (!counts_on(next, rest.handover)) return std::nullopt;
    return Proposal{standing, std::move(fates), std::move(next)};
  } catch (const QueryError&) {
    return std::nullopt;
  }
}

bool Replanner::gives_up(const OptimizedPlan& plan, const Standing& standing) {
  const auto start = std::chrono::steady_clock::now();
  const auto fates = fates_of(plan, standing);
  if (!fates) return false;
  cause_ = cause_of(plan.placed, standing, forced_);
  if (forced_) return (proposal_ = propose(plan, standing, *fates)).has_value();

  // With the time that was wasted before, asking again and again cannot take much of a job.
  const double least_ms =
      kSwitchMs + kPlacingMsPerOperator * static_cast<double>(post_order(plan.chosen.root).size()) + wasted_ms_;
  const double growth =
      static_cast<double>(standing.rows) / std::max(plan.placed.stages[standing.stage].rows.expected, 1.0);
  if (!standing.loop && plan.placed.estimated_ms * std::max(growth, 1.0) < least_ms) return false;
  const Price going_on = price_of_going_on(plan, standing, *fates, options_);
  if (going_on.ms < least_ms) return false;

  std::optional<Proposal> best = propose(plan, standing, *fates);
  // A loop reads a copy in each iteration, which a few lookups at its source may beat.
  if (const auto fewer = without_copies(plan, *fates); standing.loop && fewer != *fates) {
    auto other = propose(plan, standing, fewer);
    if (other && (!best || other->plan.placed.estimated_cost < best->plan.placed.estimated_cost))
      best = std::move(other);
  }
  const auto differs = [&](const PlacedPlan& next) {
    const auto counts = [&](const PlacedPlan& own, size_t i) { return !standing.loop || own.stages[i].loop; };
    return outline(plan.placed, [&](size_t i) { return (*fates)[i] == Fate::Open && counts(plan.placed, i); }) !=
           outline(next, [&](size_t i) { return counts(next, i); });
  };
  if (best && best->plan.placed.estimated_cost < kWorthSwitching * going_on.value && differs(best->plan.placed)) {
    proposal_ = std::move(best);
    return true;
  }
  wasted_ms_ += std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  return false;
}

OptimizedPlan Replanner::next(const OptimizedPlan& given_up) {
  Proposal taken = std::exchange(proposal_, std::nullopt).value();
  // By now, what recalls earlier runs has seen the plan that was given up, and knows what its rows stand for.
  if (options_.recall) {
    if (auto again = propose(given_up, taken.standing, taken.fates)) taken = std::move(*again);
  }
  Remainder rest = remainder_of(given_up, taken.standing, taken.fates, handover_);
  options_.held = std::move(rest.profiles);
  options_.held_in = std::move(rest.held_in);
  note_use(given_up.placed, options_);
  handover_ = std::move(rest.handover);
  cut_for_checkpoints(taken.plan, options_, forced_);
  return std::move(taken.plan);
}

}  // namespace dalang
