#pragma once

#include "arguments.h"
#include "dalang/script_report.h"
#include "log.h"

namespace dalang::cli {

/// Throws when the command fails.
void run_command(const Arguments& arguments, Log& log, ScriptReport& report);

}  // namespace dalang::cli
