// Runs a loop on the calling thread: in each iteration, the stages of its body one after the other.
//
// Starting threads would take longer than an iteration over small data does, and each stage uses all cores anyway.
#pragma once

#include "executor/stage_run.h"

namespace dalang {

struct LoopTools {
  const Storage& storage;
  /// Runs a stage of a body on its platform.
  std::function<void(StageRun&)> run_on_platform;
  /// Told when a variable has so many rows that the checkpoint of its `reader` does not admit them. It may throw.
  std::function<void(const StageRun& reader, LoopStanding standing, int64_t rows)> consult;
};

/// The loop's inputs from outside its body must be complete. Throws the body's errors, and Cancelled.
/// Its Iteration variable counts on from those that `ended_before` this plan.
void drive_loop(StageRun& loop, const LoopTools& tools, int64_t ended_before = 0);

}  // namespace dalang
