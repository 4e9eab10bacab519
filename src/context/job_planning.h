// What the optimizer is given for one job.
#pragma once

#include "context/job_sessions.h"
#include "program/lower.h"

namespace dalang {

/// The parts of one attempt at a job that planning draws on. They outlive the options that are made from them.
struct PlanningTools {
  const ContextState& context;
  const Configuration& settings;
  const JobSessions& sessions;
  const LoweredProgram& program;
  std::function<EmbeddedConnection&()> connection;
  Storage storage;
  std::stop_token stop;
};

/// Adds the objective, remarks and warnings to the report. Throws UsageError.
OptimizerOptions optimizer_options(const PlanningTools& tools, Report& report);

}  // namespace dalang
