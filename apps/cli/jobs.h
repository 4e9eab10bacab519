// Running the jobs of a plan or of a script.
#pragma once

#include "arguments.h"
#include "dalang/output.h"
#include "dalang/report.h"

namespace dalang::cli {

/// Runs the plan, or all of the script. `report` gets that of the last job that had rows or failed.
void run_jobs(const Arguments& arguments, Report& report);

/// Plans or analyzes the plan, or else the script's last query, after the views and settings before it.
void explain_job(const Arguments& arguments, Report& report);

}  // namespace dalang::cli
