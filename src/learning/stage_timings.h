#pragma once

#include "executor/execution.h"
#include "learning/run_record.h"
#include "optimizer/optimizer.h"

namespace dalang {

/// By which the log knows a platform's timings. It changes with all that changes their `work_ms`.
uint64_t timing_key(const PlatformChoice& platform);

/// The stages whose times test the cost formulas, and not the estimates that went into them.
std::vector<StageTiming> stage_timings(const PlacedPlan& plan, const std::vector<StageFigures>& figures,
                                       const std::map<const Platform*, uint64_t>& keys);

}  // namespace dalang
