// What one job takes from the run log, and adds to it.
#pragma once

#include "dalang/report.h"
#include "executor/execution.h"
#include "optimizer/optimizer.h"

namespace dalang {

/// It does nothing unless `learning.enabled` is set. A log that is damaged or cannot be written costs a warning.
class Learner {
 public:
  explicit Learner(const Configuration& settings);
  ~Learner();

  /// Sets the options' `recall` and the platforms' corrections. It must outlive the options.
  /// `program` is the plan before its rewrites. A learner that is not asked for advice does nothing.
  void advise(OptimizerOptions& options, const NodePtr& program = nullptr);
  /// Notes what a plan that was made with those options did, whether it ran to its end or was given up.
  void observe(const OptimizedPlan& plan, const std::vector<StageFigures>& figures);
  /// Appends what it has noted to the log, if any plan was run. A job that failed is not `finished`.
  void save(bool finished);
  /// Adds those of its remarks and warnings that the report lacks.
  void describe(Report& report) const;

 private:
  class State;
  std::unique_ptr<State> state_;  ///< Null if learning is off.
};

/// Removes the run log and all that was learned from it, whatever their version. Throws SourceError.
void reset_learning(const Configuration& settings);

}  // namespace dalang
