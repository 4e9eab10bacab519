// The built-in objectives, and the choice among them and those of plugins.
#pragma once

#include "dalang/platform/plugin.h"
#include "dalang/report.h"

namespace dalang {

/// The cost model that `optimizer.objective` names, which is empty for time. Names it in the report.
CostModel chosen_objective(const std::vector<Plugin>& plugins, const Configuration& settings, Report& report);

}  // namespace dalang
