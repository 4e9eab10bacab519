// Fills a report from plans and from what their run counted.
#pragma once

#include "dalang/report.h"
#include "executor/execution.h"
#include "optimizer/optimizer.h"

namespace dalang {

/// Replaces the report's plan, stages, transfers and notes.
void describe_plan(const OptimizedPlan& plan, Report& report);
/// `figures` has an entry for each of the report's stages.
void add_figures(const std::vector<StageFigures>& figures, Report& report);

}  // namespace dalang
