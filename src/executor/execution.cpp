#include "executor/execution.h"

#include <algorithm>
#include <utility>

#include "executor/concurrently.h"
#include "executor/loop_driver.h"
#include "executor/selection.h"
#include "support/at_exit.h"

namespace dalang {
namespace {

using State = StageRun::State;

/// Estimates can be too low, so a stage that has given all the rows expected of it is only nearly done.
constexpr double kMostProgressWhileRunning = 0.95;

/// Says that nobody will read the stage's output.
void drop(StageRun& run) {
  run.stop.request_stop();
  run.output.clear();
}

}  // namespace

class Execution::ResultReader : public BatchReader {
 public:
  ResultReader(Execution& execution, const PlacedResult& result)
      : execution_(execution),
        run_(*execution.runs_.at(result.stage)),
        reader_(run_.output.reader(execution.stop_.get_token(), waited_)) {
    if (result.positions) selection_.emplace(run_.stage.fragment.root->columns, *result.positions);
  }

  std::optional<Batch> next() override {
    try {
      if (auto batch = reader_->next()) return selection_ ? selection_->apply(std::move(*batch)) : std::move(batch);
    } catch (const Cancelled&) {
      execution_.throw_failure();
    }
    execution_.wait_for_all();
    return std::nullopt;
  }

  StageRun& run() { return run_; }

 private:
  Execution& execution_;
  StageRun& run_;
  WaitClock waited_;
  std::unique_ptr<BatchReader> reader_;
  std::optional<Selection> selection_;
};

Execution::Execution(const PlacedPlan& plan, ChannelOptions options, const std::stop_token& cancel,
                     Supervision supervision, Writer* writer, const std::vector<FileOffer*>& files)
    : plan_(plan), supervision_(std::move(supervision)), options_(std::move(options)) {
  on_stop_.emplace_back(cancel, [this] { stop_.request_stop(); });
  make_runs();
  results_[0]->run().writer = writer;
  for (size_t i = 0; i < files.size(); ++i) results_.at(i)->run().files = files[i];
  connect_stages();
  set_checkpoints();
  try {
    begin_platforms();
    for (const auto& run : runs_) {
      if (!run->stage.loop) threads_.emplace_back([this, &run] { run_stage(*run); });
    }
  } catch (...) {
    stop();
    throw;
  }
}

Execution::~Execution() { stop(); }

size_t Execution::outermost(size_t stage) const {
  const auto loop = plan_.stages[stage].loop;
  return loop ? outermost(*loop) : stage;
}

void Execution::make_runs() {
  if (plan_.results.empty()) throw InternalError("a plan has no result");
  const std::vector<std::stop_source> stops(plan_.stages.size());
  for (size_t i = 0; i < plan_.stages.size(); ++i) {
    const Stage& stage = plan_.stages[i];
    const bool held = stage.held && std::ranges::count(plan_.results, i, &PlacedResult::stage) == 0;
    runs_.push_back(std::make_unique<StageRun>(stage, i, held, options_, stops[outermost(i)]));
    if (stage.loop) continue;
    on_stop_.emplace_back(stop_.get_token(), [stop = stops[i]]() mutable { stop.request_stop(); });
    ++unended_;
  }
  for (const auto& result : plan_.results) {
    ++results_.emplace_back(std::make_unique<ResultReader>(*this, result))->run().readers;
  }
}

void Execution::connect_stages() {
  for (size_t i = 0; i < runs_.size(); ++i) {
    StageRun& run = *runs_[i];
    const Stage& stage = run.stage;
    if (stage.loop) runs_.at(*stage.loop)->body.push_back(&run);
    for (size_t slot = 0; slot < stage.producers.size(); ++slot) {
      StageRun& producer = *runs_.at(stage.producers[slot]);
      const FragmentInput& input = stage.fragment.inputs.at(slot);
      run.inputs[slot].producer = &producer;
      ++producer.readers;
      if (!producer.output.held() &&
          (producer.readers > 1 || input.channel != Channel::stream() || input.direct || stage.loop)) {
        throw InternalError("a stage's output is read as if it were held, but it is a stream");
      }
      if (!producer.stage.loop) runs_[outermost(i)]->awaited.push_back(&producer);
      if (!input.channel.owner.empty()) producer.output.add_gate(*stage.platform, input);
      if (!input.direct) producer.output.want_here();
      producer.has_one_reader = producer.readers == 1;
    }
  }
}

void Execution::begin_platforms() {
  for (const Stage& stage : plan_.stages) {
    if (slots_.emplace(stage.platform, Slots{}).second) platforms_.push_back(stage.platform);
  }
  const auto begin = [&](Platform* platform) {
    std::vector<const Fragment*> fragments;
    for (const Stage& stage : plan_.stages) {
      if (stage.platform == platform) fragments.push_back(&stage.fragment);
    }
    slots_.at(platform).free = std::max<size_t>(1, platform->begin(fragments));
  };
  concurrently(platforms_.size(), [&](size_t i) { begin(platforms_[i]); });
}

void Execution::run_stage(StageRun& run) {
  std::exception_ptr error;
  std::optional<std::chrono::steady_clock::time_point> start;
  try {
    wait_for_turn(run);
    start = std::chrono::steady_clock::now();
    ++run.runs;
    compute(run);
    // A stage that was stopped may have left rows out, so its consumer must not see an end.
    if (!run.stop.stop_requested()) {
      run.complete = true;
      check_rows(run);
      run.output.finish();
    }
  } catch (...) {
    // Whatever a stage throws after it was told to stop is an effect of that, and not a cause.
    const std::scoped_lock lock(mutex_);
    if (!run.stop.stop_requested() && !given_up_) error = std::current_exception();
  }
  if (start) run.add_time_since(*start);
  end_stage(run, error);
  settle(run);
}

void Execution::compute(StageRun& run) {
  const Node& root = *run.stage.fragment.root;
  const Handover& handover = supervision_.handover;
  if (const auto* held = root.as<Held>()) return run.output.give(handover.held.at(held->id));
  const auto* loop = root.as<Loop>();
  if (loop == nullptr) {
    return run_on_platform(run, fetch_, [this, &run](const std::exception_ptr& error) {
      Lock lock(mutex_);
      if (run.stop.stop_requested() || given_up_) return;
      lock.unlock();
      fail(error);
    });
  }
  const auto ended = handover.iterations.find(loop->id);
  drive_loop(run,
             {options_.storage, [this](StageRun& inner) { run_in_body(inner); },
              [this](const StageRun& reader, LoopStanding standing, int64_t rows) {
                consult(reader, std::move(standing), rows);
              }},
             ended != handover.iterations.end() ? ended->second : 0);
}

void Execution::run_in_body(StageRun& run) {
  Lock lock(mutex_);
  take_slot(run, lock);
  lock.unlock();
  const auto free_slot = [&] {
    lock.lock();
    Slots& slots = slots_.at(run.stage.platform);
    ++slots.free;
    // Waking the stages that wait for the loop itself would slow each iteration.
    if (slots.waiting > 0) changed_.notify_all();
  };
  try {
    run_on_platform(run, fetch_);
  } catch (...) {
    free_slot();
    throw;
  }
  free_slot();
}

SharedRows Execution::fetch(const LeftRows& rows, const std::stop_token& stop) {
  // The owner may need a connection that one of its stages has, which must then not wait for its consumer.
  const auto note_waiting = [&](bool waits) {
    const std::scoped_lock lock(mutex_);
    for (auto& [platform, slots] : slots_) {
      if (platform->name() != rows.channel().owner) continue;
      slots.waiting = waits ? slots.waiting + 1 : slots.waiting - 1;
      update_bounds(platform);
    }
  };
  note_waiting(true);
  const AtExit done([&] { note_waiting(false); });
  return rows.fetch(stop);
}

void Execution::wait_for_turn(StageRun& run) {
  const auto is_ready = [](const StageRun* producer) {
    return producer->output.held() ? producer->state == State::Ended : producer->state != State::Waiting;
  };
  Lock lock(mutex_);
  changed_.wait(lock, run.stop.get_token(),
                [&] { return run.writer != nullptr ? unended_ == 1 : std::ranges::all_of(run.awaited, is_ready); });
  take_slot(run, lock);
  run.state = State::Running;
  run.started = std::chrono::steady_clock::now();
  update_bounds(run.stage.platform);
  changed_.notify_all();
}

void Execution::take_slot(const StageRun& run, Lock& lock) {
  Slots& slots = slots_.at(run.stage.platform);
  if (slots.free == 0 || deciding_) {
    ++slots.waiting;
    update_bounds(run.stage.platform);
    changed_.wait(lock, run.stop.get_token(), [&] { return slots.free > 0 && !deciding_; });
    --slots.waiting;
    update_bounds(run.stage.platform);
  }
  if (run.stop.stop_requested() || stop_.stop_requested() || given_up_ || error_) throw Cancelled();
  --slots.free;
}

void Execution::update_bounds(const Platform* platform) {
  const bool starved = slots_.at(platform).waiting > 0;
  for (const auto& run : runs_) {
    if (run->stage.platform == platform && run->state == State::Running) run->output.set_unbounded(starved);
  }
}

void Execution::end_stage(StageRun& run, const std::exception_ptr& error) {
  std::vector<StageRun*> unwanted;
  {
    const std::scoped_lock lock(mutex_);
    if (!error_) error_ = error;
    if (run.state == State::Running) ++slots_.at(run.stage.platform).free;
    run.state = State::Ended;
    --unended_;
    for (StageRun* producer : run.awaited) {
      if (--producer->readers == 0) unwanted.push_back(producer);
    }
    changed_.notify_all();
  }
  // Stopping runs the platforms' callbacks, which may talk to a server, so it is done without the lock.
  if (error) stop_.request_stop();
  for (StageRun* producer : unwanted) drop(*producer);
}

BatchReader& Execution::result(size_t index) { return *results_.at(index); }

void Execution::abandon(size_t index) { drop(results_.at(index)->run()); }

void Execution::wait_for_all() {
  Lock lock(mutex_);
  if (changed_.wait(lock, stop_.get_token(), [&] { return unended_ == 0; }) && !error_) return;
  lock.unlock();
  throw_failure();
}

std::vector<Field> Execution::declared_fields() {
  try {
    return results_.at(0)->run().output.declared_fields(stop_.get_token());
  } catch (const Cancelled&) {
    throw_failure();
  }
}

void Execution::fail(const std::exception_ptr& error) {
  {
    const std::scoped_lock lock(mutex_);
    if (!error_) error_ = error;
  }
  stop_.request_stop();
}

void Execution::throw_if_failed() const {
  const std::scoped_lock lock(mutex_);
  if (error_) std::rethrow_exception(error_);
}

void Execution::throw_failure() const {
  throw_if_failed();
  throw Cancelled();
}

void Execution::stop() {
  stop_.request_stop();
  threads_.clear();
  for (const auto& run : runs_) run->output.release();
  for (Platform* platform : std::exchange(platforms_, {})) platform->end();
}

std::vector<StageFigures> Execution::figures() const {
  std::vector<StageFigures> figures;
  figures.reserve(runs_.size());
  for (const auto& run : runs_) {
    StageFigures& own =
        figures.emplace_back(StageFigures{run->output.rows(), run->output.bytes(),
                                          static_cast<double>(run->nanoseconds) / 1e6, run->runs, run->iterations});
    own.complete = run->complete;
    own.writes = run->writer != nullptr;
    own.waited_ms = std::min(own.ms, run->waited.ms());
    own.counted = run->output.counted();
    const std::scoped_lock lock(run->findings_mutex);
    own.functions = run->functions;
    own.remarks = run->remarks;
    for (size_t slot = 0; slot < run->inputs.size(); ++slot) {
      const StageRun::InputRun& input = run->inputs[slot];
      const StageOutput& produced = input.producer->output;
      const bool stayed = input.taken_directly > 0;
      // Rows that were sent count, read or not. In a loop, the same rows are sent as often as they are read.
      if (run->stage.loop) {
        own.inputs.emplace_back(input.rows, input.bytes);
      } else {
        own.inputs.emplace_back(produced.rows(), stayed ? 0 : std::max<int64_t>(produced.bytes(), input.bytes));
      }
      if (run->stage.fragment.inputs[slot].direct && !stayed && own.runs > 0 && input.producer->runs > 0)
        own.fell_back.insert(slot);
    }
  }
  return figures;
}

double Execution::progress() const {
  const std::scoped_lock lock(mutex_);
  double done = 0;
  double total = 0;
  for (size_t i = 0; i < runs_.size(); ++i) {
    const StageRun& run = *runs_[outermost(i)];
    const auto* loop = run.stage.fragment.root->as<Loop>();
    const double share = loop != nullptr
                             ? static_cast<double>(run.iterations) / std::max(1.0, loop->expected_iterations)
                             : std::max(static_cast<double>(run.output.rows()) / std::max(1.0, run.stage.rows.expected),
                                        run.share_done.load());
    const double weight = std::max(1.0, runs_[i]->stage.estimated_ms);
    done += weight * (run.state == State::Ended ? 1 : std::min(share, kMostProgressWhileRunning));
    total += weight;
  }
  return done / total;
}

}  // namespace dalang
