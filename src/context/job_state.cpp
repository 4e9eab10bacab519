#include "context/job_state.h"

#include <fmt/format.h>

#include "context/plan_report.h"
#include "context/setting_values.h"
#include "context/table_target.h"
#include "dalang/text.h"
#include "executor/concurrently.h"
#include "executor/execution.h"

namespace dalang {
namespace {

constexpr int kMostReplans = 3;

/// Runs a function when its scope ends, however it ends.
class AtExit {
 public:
  explicit AtExit(std::function<void()> action) : action_(std::move(action)) {}
  AtExit(const AtExit&) = delete;
  AtExit& operator=(const AtExit&) = delete;
  ~AtExit() { action_(); }

 private:
  std::function<void()> action_;
};

/// Adds the time for which it lives to a figure.
AtExit add_time_to(double& ms, std::mutex& mutex) {
  return AtExit([&ms, &mutex, start = std::chrono::steady_clock::now()] {
    const std::scoped_lock lock(mutex);
    ms += std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  });
}

/// Asks each catalog once, and all at the same time, since each may be a round trip away.
std::vector<TableStatistics> gather_statistics(const std::vector<TableUse>& uses,
                                               const std::map<const SourceTable*, Catalog*>& catalogs) {
  std::map<Catalog*, std::vector<size_t>> by_catalog;
  for (size_t i = 0; i < uses.size(); ++i) by_catalog[catalogs.at(uses[i].table.get())].push_back(i);
  const std::vector<std::pair<Catalog*, std::vector<size_t>>> requests(by_catalog.begin(), by_catalog.end());

  std::vector<TableStatistics> all(uses.size());
  concurrently(requests.size(), [&](size_t request) {
    const auto& [catalog, positions] = requests[request];
    std::vector<TableUse> own;
    for (size_t position : positions) own.push_back(uses[position]);
    auto answers = catalog->statistics(own);
    for (size_t i = 0; i < positions.size(); ++i) all[positions[i]] = std::move(answers.at(i));
  });
  return all;
}

OptimizerOptions optimizer_options(const std::vector<Plugin>& plugins, const Configuration& settings) {
  OptimizerOptions options;
  for (const auto& plugin : plugins) {
    options.mappings.insert(options.mappings.end(), plugin.mappings.begin(), plugin.mappings.end());
  }
  for (auto& rule : split(settings.text("optimizer.disabled_rules"), ','))
    options.disabled_rules.insert(std::move(rule));
  options.budget = settings.count("optimizer.budget");
  options.random_seed = settings.count("optimizer.random_seed");
  return options;
}

}  // namespace

JobState::Attempt::Attempt(const JobState& job, const Storage& storage, const AvoidedFeatures& avoided)
    : sessions(*job.context_, {job.settings_, job.stop_.get_token(), {}, storage}, avoided) {}

JobState::JobState(std::shared_ptr<ContextState> context, std::vector<Sink> sinks, Configuration settings)
    : context_(std::move(context)), sinks_(std::move(sinks)), settings_(std::move(settings)) {
  check_sinks(sinks_, *context_);
}

void JobState::plan() {
  track(Report::Status::Planned, [&] {
    Attempt attempt(*this, context_->storage(), {});
    prepare(attempt);
  });
}

void JobState::run(bool delivers) {
  track(Report::Status::Done, [&] { run_attempts(delivers); });
}

std::vector<Field> JobState::fields() {
  const Attempt attempt(*this, context_->storage(), {});
  std::vector<Field> fields = lower(attempt.sessions, connect_on_use()).results.at(0);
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
    work();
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
  for (int replans = 0;; ++replans) {
    try {
      prepare(attempt.emplace(*this, storage, avoided));
      deliveries.resize(sinks_.size());
      for (const auto& cache : attempt->program.unfilled) deliveries.push_back(make_cache_delivery(cache, storage));
      execute(*attempt, deliveries, storage);
      break;
    } catch (const Declined& declined) {
      const bool is_new = avoided[declined.platform].insert(declined.feature).second;
      const auto restarts = [](const auto& delivery) { return delivery->restart(); };
      if (!is_new || replans == kMostReplans || !std::ranges::all_of(deliveries, restarts)) throw;
      const std::scoped_lock lock(mutex_);
      ++report_.replans;
    }
  }
  if (delivers) end_reads(*attempt);
  commit(deliveries);
}

void JobState::end_reads(Attempt& attempt) const {
  std::vector<std::string> written;
  for (const auto& sink : sinks_) {
    if (const auto* table = std::get_if<TableTarget>(&sink.target)) written.push_back(written_source(*table));
  }
  if (written.empty()) return;
  attempt.plan = {};
  attempt.program = {};
  attempt.sessions.close_sources_except(written);
}

JobState::Connection JobState::connect_on_use() const {
  return [this, made = std::make_shared<std::unique_ptr<EmbeddedConnection>>()]() -> EmbeddedConnection& {
    if (!*made) *made = connect();
    return **made;
  };
}

LoweredProgram JobState::lower(const JobSessions& sessions, const Connection& connection) const {
  std::vector<StepPtr> results;
  for (const auto& sink : sinks_) results.push_back(sink.rows.step);
  return lower_program(results, {sessions.catalogs(), context_->plugins, *context_->database, connection});
}

void JobState::prepare(Attempt& attempt) {
  const AtExit timer = add_time_to(report_.optimize_ms, mutex_);
  OptimizerOptions options = optimizer_options(context_->plugins, settings_);
  options.platforms = attempt.sessions.platforms();
  options.platform_names = attempt.sessions.platform_names();

  const Connection connection = connect_on_use();
  attempt.program = lower(attempt.sessions, connection);
  options.evaluate_constants = [&](const Exprs& exprs) { return evaluate_constants(exprs, connection()); };
  options.statistics = [&](const std::vector<TableUse>& uses) {
    return gather_statistics(uses, attempt.program.catalogs);
  };
  attempt.plan = optimize(attempt.program.plan, options);
  if (stop_.stop_requested()) throw Cancelled();

  Report described = report();
  described.fallback_reason = attempt.program.fallback_reason;
  describe_plan(attempt.plan, described);
  const std::scoped_lock lock(mutex_);
  report_ = std::move(described);
}

void JobState::execute(const Attempt& attempt, const Deliveries& deliveries, const Storage& storage) {
  const AtExit timer = add_time_to(report_.execute_ms, mutex_);
  const PlacedPlan& plan = attempt.plan.placed;
  for (size_t i = 0; i < deliveries.size(); ++i)
    deliveries[i]->prepare(attempt.sessions, attempt.program.results.at(i));

  Execution execution(plan, {storage, static_cast<size_t>(settings_.count("executor.queue_batches"))},
                      stop_.get_token());
  const AtExit record_figures([&] {
    execution.stop();
    const std::scoped_lock lock(mutex_);
    running_ = nullptr;
    add_figures(execution.figures(), report_);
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
      deliveries[i]->receive(
          {fields.empty() ? execution.declared_fields() : fields, execution.result(i), ordered, stage.rows.expected});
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
  return report_.status == Report::Status::Done ? 1 : 0;
}

Report JobState::report() const {
  const std::scoped_lock lock(mutex_);
  return report_;
}

}  // namespace dalang
