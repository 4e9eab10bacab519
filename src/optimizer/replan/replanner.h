// Decides whether a running plan is given up, and plans what is left of it. See docs/replanning.md.
#pragma once

#include "optimizer/replan/remainder.h"

namespace dalang {

class Replanner {
 public:
  /// The options must not ask the sources, which are busy. If `forced`, it takes any new plan, better or not.
  Replanner(OptimizerOptions options, bool forced) : options_(std::move(options)), forced_(forced) {}

  /// Whether another plan would finish the job clearly better than `plan`, which is the first or the last from next().
  bool gives_up(const OptimizedPlan& plan, const Standing& standing);

  /// These are for after gives_up() has said yes.
  std::string cause() const { return cause_; }
  OptimizedPlan next(const OptimizedPlan& given_up);

  /// What the last plan from next() needs.
  const Handover& handover() const { return handover_; }

 private:
  struct Proposal {
    Standing standing;
    std::vector<Fate> fates;
    OptimizedPlan plan;
  };

  /// Nothing if the rest cannot be placed without the stages that made its inputs.
  std::optional<Proposal> propose(const OptimizedPlan& plan, const Standing& standing, std::vector<Fate> fates) const;

  OptimizerOptions options_;
  const bool forced_;
  Handover handover_;
  double wasted_ms_ = 0;  ///< On plans that were not taken.
  std::optional<Proposal> proposal_;
  std::string cause_;
};

}  // namespace dalang
