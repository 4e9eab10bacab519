// Runs users' functions on a bounded sample while a job is planned, to see what they cost and how many rows they keep.
#pragma once

#include "context/job_planning.h"

namespace dalang {

/// Sets OptimizerOptions::try_function.
void allow_function_trials(const PlanningTools& tools, OptimizerOptions& options);

}  // namespace dalang
