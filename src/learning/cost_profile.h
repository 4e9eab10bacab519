// The file in which `dalang calibrate` keeps what it measured.
#pragma once

#include "dalang/report.h"
#include "optimizer/optimizer.h"

namespace dalang {

/// Gives each platform its calibration. A damaged profile costs a warning.
void apply_cost_profile(const Configuration& settings, std::vector<PlatformChoice>& platforms, Report& report);

}  // namespace dalang
