#include "context/job_state.h"

#include <fmt/format.h>

#include "context/job_planning.h"
#include "context/plan_report.h"
#include "context/setting_values.h"
#include "context/table_target.h"
#include "dalang/text.h"
#include "executor/concurrently.h"
#include "executor/execution.h"
#include "support/at_exit.h"

namespace dalang {
namespace {

/// Runs `work`, and adds to an error where it arose, keeping its kind.
void naming_place(const std::string& label, const std::function<void()>& work) {
  if (label.empty()) return work();
  const auto message = [&](const Error& error) { return fmt::format("{}\nin {}", error.what(), label); };
  try {
    work();
  } catch (const QueryError& error) {
    throw QueryError(message(error));
  } catch (const SourceError& error) {
    throw SourceError(message(error));
  } catch (const DataError& error) {
    throw DataError(message(error));
  } catch (const UsageError& error) {
    throw UsageError(message(error));
  }
}

/// Adds the time for which it lives to a figure.
AtExit add_time_to(double& ms, std::mutex& mutex) {
  return AtExit([&ms, &mutex, start = std::chrono::steady_clock::now()] {
    const std::scoped_lock lock(mutex);
    ms += std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  });
}

}  // namespace

JobState::Attempt::Attempt(const JobState& job, const Storage& storage, const AvoidedFeatures& avoided)
    : storage(storage),
      sessions(*job.context_, {job.settings_, job.stop_.get_token(), {}, storage}, avoided),
      learner(job.settings_) {}

JobState::JobState(std::shared_ptr<ContextState> context, std::vector<Sink> sinks, JobScope scope, std::string label)
    : context_(std::move(context)),
      sinks_(std::move(sinks)),
      settings_(std::move(scope.settings)),
      views_(std::move(scope.views)),
      label_(std::move(label)) {
  check_sinks(sinks_, *context_);
}

JobState::JobState(std::shared_ptr<ContextState> context, Effect effect, JobScope scope, std::string label)
    : context_(std::move(context)),
      effect_(std::move(effect)),
      settings_(std::move(scope.settings)),
      views_(std::move(scope.views)),
      label_(std::move(label)) {}

void JobState::plan() {
  track(Report::Status::Planned, [&] {
    if (effect_) return effect_(*this, false);
    Attempt attempt(*this, context_->storage(), {});
    prepare(attempt, false);
    adopt_explained(attempt, Report::Status::Planned);
  });
}

void JobState::run(bool delivers) {
  track(Report::Status::Done, [&] { effect_ ? effect_(*this, delivers) : run_attempts(delivers); });
}

void JobState::nest(const StepPtr& rows, std::shared_ptr<const SqlViews> views,
                    const std::function<void(JobState&)>& work) {
  JobState job(context_, std::vector{Sink{{context_, rows}, Output()}}, {settings_, std::move(views)});
  const std::stop_callback cancel(stop_.get_token(), [&] { job.cancel(); });
  const auto follow = [&](const JobState* nested) {
    const std::scoped_lock lock(mutex_);
    nested_ = nested;
  };
  follow(&job);
  const AtExit leave([&] { follow(nullptr); });
  work(job);
}

std::vector<Field> JobState::fields() {
  const Attempt attempt(*this, context_->storage(), {});
  std::vector<Field> fields = lower(attempt.sessions, connect_on_use(), false).results.at(0);
  if (fields.empty()) throw QueryError("the query's columns depend on the data, so only running it shows them.");
  return fields;
}

void JobState::track(Report::Status on_success, const std::function<void()>& work) {
  const auto record = [&](Report::Status status, std::string error) {
    const std::scoped_lock lock(mutex_);
    report_.status = status;
    report_.error = std::move(error);
  };
  {
    const std::scoped_lock lock(mutex_);
    report_ = {};
  }
  try {
    if (stop_.stop_requested()) throw Cancelled();
    naming_place(label_, work);
    record(on_success, "");
  } catch (const std::exception& error) {
    // An engine that is interrupted may report that in its own way.
    if (stop_.stop_requested()) {
      record(Report::Status::Interrupted, Cancelled().what());
      throw Cancelled();
    }
    record(Report::Status::Failed, error.what());
    throw;
  }
}

void JobState::run_attempts(bool delivers) {
  const Storage storage = context_->storage();
  const OutputTools tools{*context_->database, [this] { return connect(); }, settings_.text("temp.directory")};
  std::optional<Attempt> attempt;  // It outlives the deliveries, which may write through its sessions.
  Deliveries deliveries;
  for (const auto& sink : sinks_) {
    deliveries.push_back(delivers ? make_delivery(sink, tools, storage, stop_.get_token()) : make_null_delivery());
  }

  AvoidedFeatures avoided;
  // This ends, since each attempt avoids one more of the platforms' few features.
  while (true) {
    try {
      prepare(attempt.emplace(*this, storage, avoided), true);
      deliveries.resize(sinks_.size());
      for (const auto& cache : attempt->program.unfilled) deliveries.push_back(make_cache_delivery(cache, storage));
      execute(*attempt, deliveries, storage);
      break;
    } catch (const Declined& declined) {
      const bool is_new = avoided[declined.platform].insert(declined.feature).second;
      const auto restarts = [](const auto& delivery) { return delivery->restart(); };
      if (pinned_ || !is_new || !std::ranges::all_of(deliveries, restarts)) throw;
      const std::scoped_lock lock(mutex_);
      ++report_.replans;
    }
  }
  attempt->learner.save();
  {
    const std::scoped_lock lock(mutex_);
    attempt->learner.describe(report_);
  }
  adopt_explained(*attempt, Report::Status::Done);
  if (delivers) end_reads(*attempt);
  commit(deliveries);
}

void JobState::adopt_explained(const Attempt& attempt, Report::Status status) {
  const std::optional<Report>& explained = attempt.program.explained;
  const std::scoped_lock lock(mutex_);
  if (explained && explained->status == status) report_ = *explained;
}

void JobState::end_reads(Attempt& attempt) const {
  std::vector<std::string> written;
  for (const auto& sink : sinks_) {
    if (const auto* table = std::get_if<TableTarget>(&sink.target)) written.push_back(written_source(*table));
  }
  if (written.empty()) return;
  attempt.plan = {};
  attempt.options = {};
  attempt.program = {};
  attempt.sessions.close_sources_except(written);
}

JobState::Connection JobState::connect_on_use() const {
  return [this, made = std::make_shared<std::unique_ptr<EmbeddedConnection>>()]() -> EmbeddedConnection& {
    if (!*made) *made = connect();
    return **made;
  };
}

LoweredProgram JobState::lower(const JobSessions& sessions, const Connection& connection, bool runs) {
  std::vector<StepPtr> results;
  for (const auto& sink : sinks_) results.push_back(sink.rows.step);
  const auto explain = [&](const StepPtr& query, bool analyze) {
    Report explained;
    nest(query, views_, [&](JobState& job) {
      analyze&& runs ? job.run(false) : job.plan();
      explained = job.report();
    });
    return explained;
  };
  return lower_program(results,
                       {sessions.catalogs(), context_->plugins, *context_->database, connection, *views_, explain});
}

void JobState::prepare(Attempt& attempt, bool runs) {
  const AtExit timer = add_time_to(report_.optimize_ms, mutex_);
  // A wrong name among the platforms shows before any source is reached.
  attempt.sessions.platforms();
  const Connection connection = connect_on_use();
  attempt.program = lower(attempt.sessions, connection, runs);

  Report described = report();
  described.remarks.clear();
  described.warnings.clear();
  attempt.options = optimizer_options(
      {*context_, settings_, attempt.sessions, attempt.program, connection, attempt.storage, stop_.get_token()},
      described);
  attempt.learner.advise(attempt.options);
  attempt.plan = pinned_ ? pinned_plan(attempt) : optimize(attempt.program.plan, attempt.options);
  if (stop_.stop_requested()) throw Cancelled();

  described.pinned = pinned_.has_value();
  described.fallback_reason = attempt.program.fallback_reason;
  describe_plan(attempt.plan, described);
  attempt.learner.describe(described);
  const std::scoped_lock lock(mutex_);
  report_ = std::move(described);
}

void JobState::execute(Attempt& attempt, const Deliveries& deliveries, const Storage& storage) {
  const AtExit timer = add_time_to(report_.execute_ms, mutex_);
  const PlacedPlan& plan = attempt.plan.placed;
  for (size_t i = 0; i < deliveries.size(); ++i)
    deliveries[i]->prepare(attempt.sessions, attempt.program.results.at(i));
  const bool may_start_again =
      std::ranges::any_of(plan.stages, [](const Stage& stage) { return stage.platform->may_decline(stage.fragment); });

  Execution execution(plan, {storage, static_cast<size_t>(settings_.count("executor.queue_batches"))},
                      stop_.get_token());
  const AtExit record_figures([&] {
    execution.stop();
    const std::vector<StageFigures> figures = execution.figures();
    attempt.learner.observe(attempt.plan, figures);
    const std::scoped_lock lock(mutex_);
    running_ = nullptr;
    add_figures(figures, report_);
    report_.spilled_bytes = *storage.spilled_bytes;
    report_.rows = 0;
    for (size_t i = 0; i < sinks_.size(); ++i) report_.rows += report_.stages[plan.results[i].stage].rows;
  });
  {
    const std::scoped_lock lock(mutex_);
    running_ = &execution;
  }
  concurrently(deliveries.size(), [&](size_t i) {
    try {
      const Stage& stage = plan.stages[plan.results[i].stage];
      const std::vector<Field>& fields = attempt.program.results[i];
      // Rows that an embedded engine reads from a file keep the file's order, and users rely on that.
      const bool ordered = plan.results[i].ordered || !attempt.sessions.is_attached(stage.platform);
      const ResultStream result{fields.empty() ? execution.declared_fields() : fields, execution.result(i), ordered,
                                stage.rows.expected};
      if (may_start_again && deliveries[i]->hands_rows_on()) {
        receive_when_complete(*deliveries[i], result, storage, stop_.get_token());
      } else {
        deliveries[i]->receive(result);
      }
      execution.abandon(i);
    } catch (...) {
      execution.fail(std::current_exception());
    }
  });
  execution.throw_if_failed();
}

void JobState::commit(const Deliveries& deliveries) {
  const AtExit timer = add_time_to(report_.execute_ms, mutex_);
  for (const auto& delivery : deliveries) delivery->finish();
  if (stop_.stop_requested()) throw Cancelled();
  // A database may still refuse at its commit, so tables go before what cannot fail.
  for (const bool tables : {true, false}) {
    for (size_t i = 0; i < deliveries.size(); ++i) {
      const bool is_table = i < sinks_.size() && std::holds_alternative<TableTarget>(sinks_[i].target);
      if (is_table == tables) deliveries[i]->commit();
    }
  }
}

std::unique_ptr<EmbeddedConnection> JobState::connect() const {
  const std::string& time_zone = settings_.text("time_zone");
  try {
    return context_->database->connect(time_zone, stop_.get_token());
  } catch (const Error& error) {
    if (time_zone == "UTC") throw;
    throw UsageError(fmt::format("time_zone cannot be {}: {}", quoted_if_safe(time_zone), error.what()));
  }
}

double JobState::progress() const {
  const std::scoped_lock lock(mutex_);
  if (running_ != nullptr) return running_->progress();
  if (nested_ != nullptr) return nested_->progress();
  return report_.status == Report::Status::Done ? 1 : 0;
}

Report JobState::report() const {
  const std::scoped_lock lock(mutex_);
  return report_;
}

}  // namespace dalang
