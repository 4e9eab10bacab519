// The part of an execution that counts rows at checkpoints, and may give the plan up.
//
// A checkpoint delays no other stage. A held one is judged before its consumers start. A stream flows as usual, but is
// also copied, and does not wait for its consumer, until it has given enough rows. So it is decided whatever its
// consumer reads first, and if it ends early its rows are all there.
#include <algorithm>
#include <limits>

#include "executor/execution.h"
#include "support/at_exit.h"

namespace dalang {
namespace {

/// Rows of a result wait for undecided checkpoints between one and two times this long.
constexpr std::chrono::milliseconds kPatience{500};

}  // namespace

void Execution::set_checkpoints() {
  for (const auto& [stage, checkpoint] : supervision_.checkpoints) {
    runs_.at(stage)->checkpoint = checkpoint;
    runs_[outermost(stage)]->undecided = true;
  }
  for (const auto& run : runs_) {
    if (!run->undecided) continue;
    ++undecided_;
    const auto* loop = run->stage.fragment.root->as<Loop>();
    const bool resumes =
        std::ranges::any_of(run->body, [](const StageRun* inner) { return inner->checkpoint.has_value(); });
    const auto passed = [this, &run = *run] { settle(run); };
    if (run->output.held()) {
      run->output.defer_gates();
    } else if (resumes && loop->history) {
      run->output.copy_below(std::numeric_limits<double>::infinity(), passed);
    } else if (run->checkpoint) {
      run->output.copy_below(run->checkpoint->low, passed);
    }
  }
}

void Execution::check_rows(StageRun& run) {
  const int64_t rows = run.output.rows();
  const bool is_judged = run.undecided && run.checkpoint && run.output.counted();
  if (is_judged && !run.checkpoint->admits(rows)) consult(run, std::nullopt, rows);
  run.output.pass_gates();
}

void Execution::settle(StageRun& run) {
  if (!run.undecided.exchange(false)) return;
  const std::scoped_lock lock(mutex_);
  if (--undecided_ == 0) changed_.notify_all();
}

void Execution::consult(const StageRun& run, std::optional<LoopStanding> loop, int64_t rows) {
  Lock lock(mutex_);
  changed_.wait(lock, run.stop.get_token(), [&] { return !deciding_; });
  if (run.stop.stop_requested() || stop_.stop_requested() || given_up_ || error_) throw Cancelled();
  if (committed_) return;
  Standing standing{run.index, rows, run.checkpoint.value(), {}, std::move(loop)};
  for (const auto& other : runs_) standing.stages.push_back(standing_of(*other));
  deciding_ = true;
  lock.unlock();

  bool gives_up = false;
  {
    const AtExit decided([&] {
      const std::scoped_lock relock(mutex_);
      deciding_ = false;
      given_up_ = gives_up;
      changed_.notify_all();
    });
    gives_up = supervision_.gives_up(standing);
  }
  if (!gives_up) return;
  stop_.request_stop();
  throw Cancelled();
}

StageStanding Execution::standing_of(const StageRun& run) const {
  const StageRun& outer = *runs_[outermost(run.index)];
  StageStanding standing{outer.state != StageRun::State::Waiting, outer.complete, run.output.rows()};
  standing.counted = run.output.counted();
  if (run.state == StageRun::State::Running) {
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - run.started;
    standing.busy_ms = time.count() - run.waited.ms();
  }
  // The rows of a stage without readers are being freed.
  if (!run.stage.loop && standing.complete && run.readers > 0) standing.kept = run.output.all_rows();
  if (!run.stage.keeps_output()) standing.kept.left = nullptr;
  if (!standing.kept.count()) standing.kept = {};
  return standing;
}

bool Execution::await_checkpoints() {
  if (supervision_.checkpoints.empty()) return true;
  const auto has_rows = [&](const PlacedResult& result) { return runs_[result.stage]->output.rows() > 0; };
  const auto decided = [&] { return undecided_ == 0 || given_up_; };
  Lock lock(mutex_);
  for (bool rows_waited = false; !stop_.stop_requested();) {
    if (changed_.wait_for(lock, stop_.get_token(), kPatience, decided) || rows_waited) break;
    rows_waited = std::ranges::any_of(plan_.results, has_rows);
  }
  changed_.wait(lock, [&] { return !deciding_; });
  if (given_up_ && !error_) return false;
  committed_ = true;
  lock.unlock();
  for (const auto& run : runs_) {
    settle(*run);
    run->output.stop_copying();
  }
  return true;
}

}  // namespace dalang
