#include "context/job_state.h"

namespace dalang {

OptimizedPlan JobState::pinned_plan(const Attempt& attempt) const {
  return optimize(attempt.program.plan, attempt.options);
}

}  // namespace dalang
