// Runs a placed plan, with one thread for each stage outside a loop's body.
//
// A stage starts once its held inputs are complete, the producers of its streams have started, and its platform has
// a free slot. So all that a running stage waits for is running too, except for its consumer. While a stage waits
// for a slot, the running stages of that platform do not wait for their consumers either: they buffer and spill.
// They therefore end and free their slots, and no plan deadlocks.
#pragma once

#include <list>
#include <set>
#include <thread>

#include "executor/platform_run.h"

namespace dalang {

/// What a stage has done so far, over all its runs.
struct StageFigures {
  int64_t rows = 0;
  int64_t bytes = 0;
  double ms = 0;  ///< Known once a run has ended.
  int64_t runs = 0;
  int64_t iterations = 0;
  /// By slot: the rows and bytes that it got.
  std::vector<std::pair<int64_t, int64_t>> inputs;
  bool complete = false;  ///< It gave all its rows, and was not stopped early.
  bool writes = false;    ///< Its rows went to a Writer, and were not counted.
  double waited_ms = 0;   ///< The part of `ms` in which it waited for its inputs or its consumer.
  /// What it measured of its Extensions, by their nodes in the fragment.
  std::map<const Node*, FunctionFigures> functions;
  bool counted = true;           ///< If not, `rows` lacks some that stayed with a platform.
  std::set<size_t> fell_back{};  ///< The direct slots whose rows came through this process after all.
  std::vector<std::string> remarks{};
};

class Execution {
 public:
  /// Readies the platforms and starts the stages. The plan must outlive it. A `writer` goes to the stage of the one
  /// result, whose inputs must be held. That stage starts once all others have ended, so that it alone can fail then.
  /// `files` go to the stages of the results, and may be null.
  Execution(const PlacedPlan& plan, ChannelOptions options, const std::stop_token& cancel, Supervision supervision = {},
            Writer* writer = nullptr, const std::vector<FileOffer*>& files = {});
  ~Execution();

  /// Waits until the plan can no longer be given up, and returns false if it was. Call it before reading a result.
  bool await_checkpoints();

  /// The batches of a result. It throws the first error of any stage, or Cancelled. Its end comes only after every
  /// stage has ended well, so all results must be read at the same time, or abandoned.
  BatchReader& result(size_t index);
  /// Stops the work that only this result needs.
  void abandon(size_t index);
  /// The fields that the stage of the one result declares, when the plan does not know them. Throws as a result does.
  std::vector<Field> declared_fields();
  /// Makes every wait end with this error, unless there was an earlier one.
  void fail(const std::exception_ptr& error);
  /// Throws the first error, if there was one.
  void throw_if_failed() const;
  /// Stops the stages that still run, waits for them, and has the platforms drop what they kept.
  void stop();

  /// Any thread may ask for these.
  std::vector<StageFigures> figures() const;
  /// An estimate from 0 to 1.
  double progress() const;

 private:
  class ResultReader;
  struct Slots {
    size_t free = 0;
    size_t waiting = 0;
  };
  using Lock = std::unique_lock<std::mutex>;

  size_t outermost(size_t stage) const;
  void make_runs();
  void connect_stages();
  void begin_platforms();
  void run_stage(StageRun& run);
  void compute(StageRun& run);
  void run_in_body(StageRun& run);
  SharedRows fetch(const LeftRows& rows, const std::stop_token& stop);
  void wait_for_turn(StageRun& run);
  void take_slot(const StageRun& run, Lock& lock);
  void update_bounds(const Platform* platform);
  void end_stage(StageRun& run, const std::exception_ptr& error);
  void wait_for_all();
  [[noreturn]] void throw_failure() const;

  void set_checkpoints();
  /// For a stage that has given all its rows, before its consumers learn of that.
  void check_rows(StageRun& run);
  void settle(StageRun& run);
  /// Asks whether the plan should go on with so many rows at the stage's checkpoint. Throws Cancelled if not.
  void consult(const StageRun& run, std::optional<LoopStanding> loop, int64_t rows);
  StageStanding standing_of(const StageRun& run) const;

  const PlacedPlan& plan_;
  const Supervision supervision_;
  const ChannelOptions options_;
  const FetchLeftRows fetch_ = std::bind_front(&Execution::fetch, this);
  std::stop_source stop_;
  std::vector<std::unique_ptr<StageRun>> runs_;
  std::list<std::stop_callback<std::function<void()>>> on_stop_;
  std::vector<std::unique_ptr<ResultReader>> results_;
  std::vector<Platform*> platforms_;  ///< Those that must be told of the end.

  mutable std::mutex mutex_;  ///< Guards what follows, and the stages' states.
  std::condition_variable_any changed_;
  std::map<const Platform*, Slots> slots_;
  size_t unended_ = 0;
  size_t undecided_ = 0;
  bool deciding_ = false;  ///< While it is, no stage starts.
  bool given_up_ = false;
  bool committed_ = false;  ///< Rows may have reached the user.
  std::exception_ptr error_;

  std::vector<std::jthread> threads_;
};

}  // namespace dalang
