#include "optimizer/replan/checkpoint_choice.h"

#include <algorithm>
#include <limits>

namespace dalang {
namespace {

/// A plan is priced for the best guess, however wide the estimate's interval is. It is taken to be good for counts
/// within this factor of that guess.
constexpr double kTolerance = 4;
/// Past this, a stream is too long for its keys to be worth sending anywhere, and its copy would take much memory.
constexpr double kMostCopiedRows = 250'000;
constexpr Checkpoint kAdmitsNothing{std::numeric_limits<double>::infinity(), 0};

/// Whether it brings rows together, so that their counts decide which of them move. A cluster is a choice in itself.
bool has_choice(const Stage& stage) {
  return stage.on_cluster || std::ranges::any_of(post_order(stage.fragment.root), [](const NodePtr& node) {
           return node->inputs.size() > 1 && !node->is<SetOperation>() && !node->is<RawSql>();
         });
}

/// By stage: whether its rows lead to such a choice.
std::vector<bool> deciding_stages(const std::vector<Stage>& stages) {
  std::vector<bool> deciding(stages.size());
  for (size_t i = stages.size(); i-- > 0;) {
    if (stages[i].producers.empty() || (!deciding[i] && !has_choice(stages[i]))) continue;
    for (const size_t producer : stages[i].producers) deciding[producer] = true;
  }
  return deciding;
}

/// Whether it reads the current value of a loop that can go on under another plan.
bool reads_resumable_variable(const PlacedPlan& plan, const Stage& stage) {
  const auto* variable = stage.fragment.root->as<LoopVariable>();
  if (variable == nullptr || variable->kind != LoopVariable::Kind::Current) return false;
  const Stage& driver = plan.stages[stage.loop.value()];
  // An ordered loop may have no end.
  return !driver.loop && !driver.fragment.root->as<Loop>()->ordered;
}

}  // namespace

Checkpoint checkpoint_around(double rows) { return {rows / kTolerance, std::max(rows, 1.0) * kTolerance}; }

bool can_be_kept(const OptimizedPlan& plan, size_t stage) {
  const Stage& own = plan.placed.stages[stage];
  const NodePtr& chosen = plan.origins[stage].chosen;
  return chosen && !own.loop && std::ranges::count(plan.placed.results, stage, &PlacedResult::stage) == 0 &&
         std::ranges::includes(ids_of(own.fragment.root->columns), ids_of(chosen->columns));
}

Checkpoints choose_checkpoints(const OptimizedPlan& plan, bool forced) {
  const std::vector<Stage>& stages = plan.placed.stages;
  const std::vector<bool> deciding = deciding_stages(stages);
  Checkpoints checkpoints;
  for (size_t i = 0; i < stages.size(); ++i) {
    const Stage& stage = stages[i];
    Checkpoint checkpoint = checkpoint_around(stage.rows.expected);
    if (!reads_resumable_variable(plan.placed, stage)) {
      if (stage.fragment.root->is<Held>() || !can_be_kept(plan, i) || plan.placed.runs_in_reader(i)) continue;
      if (!stage.held) checkpoint.low = std::min(checkpoint.low, kMostCopiedRows);
      const bool is_certain = stage.rows.low == stage.rows.high && stage.rows.confidence == 1;
      // A stream that turns out long has been read by then, so only one that may be short is worth watching.
      if (!forced && (is_certain || !deciding[i] || (!stage.held && checkpoint.low <= 1))) continue;
    }
    checkpoints[i] = forced ? kAdmitsNothing : checkpoint;
  }
  return checkpoints;
}

}  // namespace dalang
