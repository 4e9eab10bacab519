// Runs a loop on the calling thread: in each iteration, the stages of its body one after the other.
//
// Starting threads would take longer than an iteration over small data does, and each stage uses all cores anyway.
#pragma once

#include "executor/stage_run.h"

namespace dalang {

/// Runs a stage of a body on its platform.
using RunOnPlatform = std::function<void(StageRun&)>;

/// The loop's inputs from outside its body must be complete. Throws the body's errors, and Cancelled.
void drive_loop(StageRun& loop, const Storage& storage, const RunOnPlatform& run_on_platform);

}  // namespace dalang
