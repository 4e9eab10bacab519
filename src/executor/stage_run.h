#pragma once

#include <chrono>

#include "executor/stage_output.h"
#include "platform/checkpoints.h"

namespace dalang {

/// A stage while its plan runs. Any thread may read its counters.
struct StageRun {
  enum class State : uint8_t { Waiting, Running, Ended };

  struct InputRun {
    StageRun* producer = nullptr;
    int64_t version_read = -1;  ///< That of the producer's output in this stage's last run.
    std::atomic<int64_t> rows = 0;
    std::atomic<int64_t> bytes = 0;
    /// How many values it was offered where their producer had left them, less the times that it fetched one.
    std::atomic<int64_t> taken_directly = 0;
  };

  /// A stage in a loop's body has the `stop` of the outermost loop.
  StageRun(const Stage& stage, size_t index, bool held, const ChannelOptions& options, const std::stop_source& stop)
      : stage(stage),
        index(index),
        stop(stop),
        output(stage.fragment.root->columns, held, options, stop.get_token(), waited),
        inputs(stage.producers.size()) {}

  void add_time_since(std::chrono::steady_clock::time_point start) {
    nanoseconds += std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
  }

  const Stage& stage;
  const size_t index;
  std::stop_source stop;
  WaitClock waited;
  StageOutput output;
  std::vector<InputRun> inputs;
  std::vector<StageRun*> body;  ///< For a loop: its stages, producers first.
  Writer* writer = nullptr;
  FileOffer* files = nullptr;
  bool has_one_reader = false;
  std::optional<Checkpoint> checkpoint;
  /// Whether its checkpoint, or one in its body, may still have the plan given up.
  std::atomic<bool> undecided = false;

  /// These are for stages outside any loop, and the execution's mutex guards them.
  State state = State::Waiting;
  std::chrono::steady_clock::time_point started;
  std::vector<StageRun*> awaited;  ///< The producers of the stage and of its body, other than those in the body.
  size_t readers = 0;              ///< Those that have not ended.

  /// What its platform measured and said, over all runs.
  mutable std::mutex findings_mutex;
  std::map<const Node*, FunctionFigures> functions;
  std::vector<std::string> remarks;
  std::atomic<double> share_done = 0;

  std::atomic<bool> complete = false;  ///< Whether its last run gave all its rows.
  std::atomic<int64_t> runs = 0;
  std::atomic<int64_t> iterations = 0;
  std::atomic<int64_t> nanoseconds = 0;
};

}  // namespace dalang
