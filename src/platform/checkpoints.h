// What the executor and the optimizer tell each other while a plan runs. See docs/replanning.md.
#pragma once

#include "platform/placed_plan.h"
#include "platform/stage_rows.h"

namespace dalang {

/// The counts of a stage's rows with which the rest of the plan goes on unquestioned.
struct Checkpoint {
  double low = 0;
  double high = 0;

  bool admits(int64_t rows) const { return low <= static_cast<double>(rows) && static_cast<double>(rows) <= high; }
};

/// By stage. In a loop's body, only a stage that reads the current value of an outermost loop's variable can have one.
using Checkpoints = std::map<size_t, Checkpoint>;

struct StageStanding {
  bool started = false;
  bool complete = false;
  int64_t rows = 0;
  double busy_ms = 0;   ///< For one that still runs: its time so far, without waits for other stages.
  StageRows kept;       ///< All its rows, if it is complete, and they are counted and can still be read.
  bool counted = true;  ///< Whether `rows` has all that it gave.
};

/// A loop between two iterations.
struct LoopStanding {
  size_t stage = 0;
  int64_t iterations = 0;           ///< Those that have ended under this plan.
  std::vector<StageRows> current;   ///< By variable.
  std::vector<SharedRows> history;  ///< By variable: its values before the current one, if the body reads them.
  SharedRows given;                 ///< With Loop::history: the loop's rows so far, which lack the current value.
};

/// How far a plan has come when a count falls outside a checkpoint. No stage starts until that is answered.
struct Standing {
  size_t stage = 0;
  int64_t rows = 0;
  Checkpoint checkpoint;
  std::vector<StageStanding> stages;
  std::optional<LoopStanding> loop;  ///< If the stage is in its body.
};

/// What a plan takes over from those before it.
struct Handover {
  std::map<int, StageRows> held;      ///< By the id of a Held.
  std::map<int, int64_t> iterations;  ///< By the id of a Loop: those that have ended.
};

struct Supervision {
  Checkpoints checkpoints;
  /// Whether to give the plan up. It is called on a stage's thread, one call at a time.
  std::function<bool(const Standing&)> gives_up;
  Handover handover;
};

}  // namespace dalang
