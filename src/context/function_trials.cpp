#include "context/function_trials.h"

namespace dalang {

void allow_function_trials(const PlanningTools& /*tools*/, OptimizerOptions& /*options*/) {}

}  // namespace dalang
