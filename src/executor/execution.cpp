#include "executor/execution.h"

#include <algorithm>
#include <chrono>

#include "executor/concurrently.h"

namespace dalang {
namespace {

using Clock = std::chrono::steady_clock;

/// Estimates can be too low, so a stage that has given all the rows expected of it is only nearly done.
constexpr double kMostProgressWhileRunning = 0.95;

}  // namespace

struct Execution::StageRun {
  enum class State : uint8_t { Waiting, Running, Ended };

  StageRun(const Stage& stage, bool held, const ChannelOptions& options, const std::stop_token& job_stop)
      : stage(stage),
        on_job_stop(job_stop, [this] { stop.request_stop(); }),
        output(stage.fragment.root->columns, held, options, stop.get_token()) {}

  const Stage& stage;
  std::stop_source stop;
  std::stop_callback<std::function<void()>> on_job_stop;
  StageOutput output;

  State state = State::Waiting;
  size_t readers = 0;  ///< Those that have not ended.
  Clock::time_point started;
  double ms = 0;
};

Execution::Execution(const PlacedPlan& plan, const ChannelOptions& options, const std::stop_token& cancel)
    : plan_(plan), on_cancel_(cancel, [this] { stop_.request_stop(); }) {
  connect_stages(options);
  begin_platforms();
  try {
    for (const auto& run : runs_) threads_.emplace_back([this, &run] { run_stage(*run); });
  } catch (...) {
    stop();
    throw;
  }
}

Execution::~Execution() { stop(); }

void Execution::connect_stages(const ChannelOptions& options) {
  for (const Stage& stage : plan_.stages) {
    const bool held = stage.held && &stage != &plan_.stages.back();
    auto run = std::make_unique<StageRun>(stage, held, options, stop_.get_token());
    for (size_t slot = 0; slot < stage.producers.size(); ++slot) {
      StageRun& producer = *runs_.at(stage.producers[slot]);
      const FragmentInput& input = stage.fragment.inputs.at(slot);
      ++producer.readers;
      if (!producer.output.held() && (producer.readers > 1 || input.channel != Channel::stream())) {
        throw InternalError("a stage's output is read as if it were held, but it is a stream");
      }
      if (!input.channel.owner.empty()) producer.output.add_gate(*stage.platform, input);
    }
    runs_.push_back(std::move(run));
  }
  if (runs_.empty()) throw InternalError("a plan has no stage");
  runs_.back()->readers = 1;
  result_ = runs_.back()->output.reader(stop_.get_token());
}

void Execution::begin_platforms() {
  std::vector<Platform*> platforms;
  for (const Stage& stage : plan_.stages) {
    if (slots_.emplace(stage.platform, Slots{}).second) platforms.push_back(stage.platform);
  }
  concurrently(platforms.size(), [&](size_t i) {
    std::vector<const Fragment*> fragments;
    for (const Stage& stage : plan_.stages) {
      if (stage.platform == platforms[i]) fragments.push_back(&stage.fragment);
    }
    slots_.at(platforms[i]).free = std::max<size_t>(1, platforms[i]->begin(fragments));
  });
}

void Execution::run_stage(StageRun& run) {
  std::exception_ptr error;
  try {
    wait_for_turn(run);
    std::vector<std::unique_ptr<BatchReader>> readers;
    StageIo io{{}, run.output, run.stop.get_token()};
    for (size_t producer : run.stage.producers) {
      readers.push_back(runs_[producer]->output.reader(io.stop));
      io.inputs.push_back(readers.back().get());
    }
    run.stage.platform->run(run.stage.fragment, io);
    // A stage that was stopped may have left rows out, so its consumer must not see an end.
    if (!run.stop.stop_requested()) run.output.finish();
  } catch (...) {
    // Whatever a stage throws after it was told to stop is an effect of that, and not a cause.
    if (!run.stop.stop_requested()) error = std::current_exception();
  }
  end_stage(run, error);
}

void Execution::wait_for_turn(StageRun& run) {
  const auto is_ready = [&](size_t index) {
    const StageRun& producer = *runs_[index];
    return producer.output.held() ? producer.state == StageRun::State::Ended
                                  : producer.state != StageRun::State::Waiting;
  };
  const std::stop_token stop = run.stop.get_token();
  std::unique_lock lock(mutex_);
  changed_.wait(lock, stop, [&] { return std::ranges::all_of(run.stage.producers, is_ready); });

  Slots& slots = slots_.at(run.stage.platform);
  if (slots.free == 0) {
    ++slots.waiting;
    update_bounds(run.stage.platform);
    changed_.wait(lock, stop, [&] { return slots.free > 0; });
    --slots.waiting;
  }
  if (stop.stop_requested() || stop_.stop_requested() || error_) throw Cancelled();
  --slots.free;
  run.state = StageRun::State::Running;
  run.started = Clock::now();
  update_bounds(run.stage.platform);
  changed_.notify_all();
}

void Execution::update_bounds(const Platform* platform) {
  const bool starved = slots_.at(platform).waiting > 0;
  for (const auto& run : runs_) {
    if (run->stage.platform == platform && run->state == StageRun::State::Running) run->output.set_unbounded(starved);
  }
}

void Execution::end_stage(StageRun& run, const std::exception_ptr& error) {
  std::vector<StageRun*> unwanted;
  {
    const std::scoped_lock lock(mutex_);
    if (!error_) error_ = error;
    if (run.state == StageRun::State::Running) {
      run.ms = std::chrono::duration<double, std::milli>(Clock::now() - run.started).count();
      ++slots_.at(run.stage.platform).free;
    }
    run.state = StageRun::State::Ended;
    ++ended_;
    for (size_t producer : run.stage.producers) {
      if (--runs_[producer]->readers == 0) unwanted.push_back(runs_[producer].get());
    }
    changed_.notify_all();
  }
  // Stopping runs the platforms' callbacks, which may talk to a server, so it is done without the lock.
  if (error) stop_.request_stop();
  for (StageRun* producer : unwanted) {
    producer->stop.request_stop();
    producer->output.clear();
  }
}

std::optional<Batch> Execution::next() {
  try {
    if (auto batch = result_->next()) return batch;
  } catch (const Cancelled&) {
    throw_failure();
  }
  std::unique_lock lock(mutex_);
  if (changed_.wait(lock, stop_.get_token(), [&] { return ended_ == runs_.size(); }) && !error_) return std::nullopt;
  lock.unlock();
  throw_failure();
}

std::vector<Field> Execution::declared_fields() {
  try {
    return runs_.back()->output.declared_fields(stop_.get_token());
  } catch (const Cancelled&) {
    throw_failure();
  }
}

void Execution::throw_failure() const {
  const std::scoped_lock lock(mutex_);
  if (error_) std::rethrow_exception(error_);
  throw Cancelled();
}

void Execution::stop() {
  stop_.request_stop();
  threads_.clear();
}

std::vector<StageFigures> Execution::figures() const {
  const std::scoped_lock lock(mutex_);
  std::vector<StageFigures> figures;
  figures.reserve(runs_.size());
  for (const auto& run : runs_) {
    figures.push_back({run->output.rows(), run->output.bytes(), run->output.spilled_bytes(), run->ms});
  }
  return figures;
}

double Execution::progress() const {
  const std::scoped_lock lock(mutex_);
  double done = 0;
  double total = 0;
  for (const auto& run : runs_) {
    const double weight = std::max(1.0, run->stage.estimated_ms);
    const double share = static_cast<double>(run->output.rows()) / std::max(1.0, run->stage.rows.expected);
    done += weight * (run->state == StageRun::State::Ended ? 1 : std::min(share, kMostProgressWhileRunning));
    total += weight;
  }
  return done / total;
}

}  // namespace dalang
