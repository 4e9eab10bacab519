// Saves a placed plan, and makes it ready to run again. See docs/pinning.md.
//
// The stages are stored whole, so that they need neither the search nor the rewrites that made them. But each run has
// its own parameters, time, tables and functions. So the program is lowered and rewritten as usual, and if the result
// has the shape that it had, its constants take the places of the stored ones.
#pragma once

#include "dalang/job.h"
#include "optimizer/optimizer.h"
#include "program/lower.h"

namespace dalang::pinning {

/// One run's program, and what it runs on.
struct PinnedJob {
  const std::vector<Sink>& sinks;
  const SqlViews& views;
  const LoweredProgram& program;
  const OptimizerOptions& options;
  std::string time_zone;
  bool sinks_tell_all = true;  ///< False for a statement that writes a table, of which they have only the query.
};

/// Optimizes the program, and gives the plan as JSON. `report` then gives the objective and the remarks to store.
/// Throws QueryError if it cannot be pinned.
std::string optimize_and_save(const PinnedJob& job, const std::optional<ProgramText>& source,
                              const std::function<Report()>& report);

/// Puts the stored objective and remarks in the report. It reads no rows and asks for no statistics.
/// Throws QueryError if the text is damaged, or the plan no longer applies.
OptimizedPlan load(std::string_view text, const PinnedJob& job, Report& report);

}  // namespace dalang::pinning
