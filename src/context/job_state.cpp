#include "context/job_state.h"

#include <fmt/format.h>

#include "context/job_planning.h"
#include "context/plan_report.h"
#include "context/setting_values.h"
#include "dalang/text.h"
#include "executor/execution.h"
#include "optimizer/replan/checkpoint_choice.h"
#include "optimizer/replan/checkpoint_cuts.h"
#include "optimizer/replan/recorded_answers.h"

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

bool allows_replan(const Configuration& settings, int64_t replans_so_far) {
  // These ask for one certain plan, however bad it is.
  const bool is_fixed = settings.count("optimizer.rank") > 0 || settings.count("optimizer.random_seed") > 0;
  return (!is_fixed || settings.flag("optimizer.force_replans")) &&
         replans_so_far < settings.count("optimizer.replans");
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

void JobState::adopt_explained(const Attempt& attempt, Report::Status status) {
  const std::optional<Report>& explained = attempt.program.explained;
  const std::scoped_lock lock(mutex_);
  if (explained && explained->status == status) report_ = *explained;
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
  const AtExit timer = add_time_to(report_.optimize_ms);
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
  if (!pinned_) attempt.learner.advise(attempt.options, attempt.program.plan.root);
  if (!pinned_) attempt.replan_options = record_answers(attempt.options);
  attempt.plan = pinned_ ? pinned_plan(attempt, described) : optimize(attempt.program.plan, attempt.options);
  if (!pinned_ && allows_replan(settings_, attempt.replans)) {
    cut_for_checkpoints(attempt.plan, attempt.replan_options, settings_.flag("optimizer.force_replans"));
  }
  if (stop_.stop_requested()) throw Cancelled();

  described.pinned = pinned_.has_value();
  described.fallback_reason = attempt.program.fallback_reason;
  describe_plan(attempt.plan, described);
  mark_checkpoints(checkpoints_of(attempt), described);
  attempt.learner.describe(described);
  const std::scoped_lock lock(mutex_);
  report_ = std::move(described);
}

Checkpoints JobState::checkpoints_of(const Attempt& attempt) const {
  if (pinned_ || !allows_replan(settings_, attempt.replans)) return {};
  return choose_checkpoints(attempt.plan, settings_.flag("optimizer.force_replans"));
}

AtExit JobState::add_time_to(double& ms) {
  return AtExit([this, &ms, start = std::chrono::steady_clock::now()] {
    const std::scoped_lock lock(mutex_);
    ms += std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  });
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
