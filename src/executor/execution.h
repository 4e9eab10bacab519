// Runs a placed plan, with one thread for each stage.
//
// A stage starts once its held inputs are complete, the producers of its streams have started, and its platform has
// a free slot. So all that a running stage waits for is running too, except for its consumer. While a stage waits
// for a slot, the running stages of that platform do not wait for their consumers either: they buffer and spill.
// They therefore end and free their slots, and no plan deadlocks.
#pragma once

#include <thread>

#include "executor/stage_output.h"
#include "platform/placed_plan.h"

namespace dalang {

/// What a stage has done so far.
struct StageFigures {
  int64_t rows = 0;
  int64_t bytes = 0;
  int64_t spilled_bytes = 0;
  double ms = 0;  ///< Known once it has ended.
};

/// Its batches are the result. Their end comes only after every stage has ended well.
class Execution : public BatchReader {
 public:
  /// Readies the platforms and starts the stages. The plan must outlive it.
  Execution(const PlacedPlan& plan, const ChannelOptions& options, const std::stop_token& cancel);
  ~Execution() override;

  /// Throws the first error of any stage, or Cancelled.
  std::optional<Batch> next() override;
  /// The fields that the last stage declares, when the plan does not know them. Throws as next() does.
  std::vector<Field> declared_fields();
  /// Stops the stages that still run, and waits for them.
  void stop();

  /// Any thread may ask for these.
  std::vector<StageFigures> figures() const;
  /// An estimate from 0 to 1.
  double progress() const;

 private:
  struct StageRun;
  struct Slots {
    size_t free = 0;
    size_t waiting = 0;
  };

  void connect_stages(const ChannelOptions& options);
  void begin_platforms();
  void run_stage(StageRun& run);
  void wait_for_turn(StageRun& run);
  void update_bounds(const Platform* platform);
  void end_stage(StageRun& run, const std::exception_ptr& error);
  [[noreturn]] void throw_failure() const;

  const PlacedPlan& plan_;
  std::stop_source stop_;
  std::stop_callback<std::function<void()>> on_cancel_;
  std::vector<std::unique_ptr<StageRun>> runs_;
  std::unique_ptr<BatchReader> result_;

  mutable std::mutex mutex_;  ///< Guards what follows, and the stages' states.
  std::condition_variable_any changed_;
  std::map<const Platform*, Slots> slots_;
  size_t ended_ = 0;
  std::exception_ptr error_;

  std::vector<std::jthread> threads_;
};

}  // namespace dalang
