// Fills a report from plans and from what their run counted.
#pragma once

#include "dalang/report.h"
#include "executor/execution.h"
#include "optimizer/optimizer.h"

namespace dalang {

/// Replaces the report's plan, stages, transfers and notes.
void describe_plan(const OptimizedPlan& plan, Report& report);
/// The same, but keeps the logical plan.
void describe_placement(const PlacedPlan& plan, Report& report);
void mark_checkpoints(const Checkpoints& checkpoints, Report& report);
/// Moves the report's stages and transfers to those that were given up.
void abandon_plan(std::string cause, Report& report);
/// `figures` has an entry for each of the report's stages.
void add_figures(const std::vector<StageFigures>& figures, Report& report);
/// Adds what the stages said, unless it is there.
void add_remarks(const std::vector<StageFigures>& figures, std::vector<std::string>& remarks);

}  // namespace dalang
