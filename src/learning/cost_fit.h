// Corrects the cost formulas by the times that stages took.
#pragma once

#include "learning/run_record.h"

namespace dalang {

/// The model after these runs. A platform has factors only if they predict the runs of queries that they were not
/// fitted on clearly better than the formulas do. It keeps those in `model` if the runs are too few to tell.
std::vector<FittedCosts> refit_costs(std::vector<FittedCosts> model, const std::vector<RunRecord>& runs, int64_t now);

/// The most platforms in a model.
constexpr size_t kMostFittedPlatforms = 8;
/// Factors that no fit has confirmed for this long no longer hold.
constexpr int64_t kModelLifeSeconds = 30 * 86'400;

}  // namespace dalang
