#pragma once

#include "optimizer/place/price.h"
#include "optimizer/replan/remainder.h"

namespace dalang {

/// The price of finishing a running plan as it is, for the counts that have been seen. It is infinite if a channel
/// cannot carry them.
Price price_of_going_on(const OptimizedPlan& plan, const Standing& standing, const std::vector<Fate>& fates,
                        const OptimizerOptions& options);

}  // namespace dalang
