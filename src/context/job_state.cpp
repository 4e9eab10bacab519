#include "context/job_state.h"

#include <fmt/format.h>

#include "context/plan_report.h"
#include "context/setting_values.h"
#include "dalang/plan/properties.h"
#include "dalang/text.h"
#include "executor/concurrently.h"
#include "executor/execution.h"
#include "output/write_result.h"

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

void drop_rows(BatchReader& reader) {
  while (reader.next()) {
  }
}

}  // namespace

JobState::JobState(std::shared_ptr<ContextState> context, std::string sql, Parameters parameters,
                   Configuration settings)
    : context_(std::move(context)),
      sql_(std::move(sql)),
      parameters_(std::move(parameters)),
      settings_(std::move(settings)) {}

void JobState::plan() {
  track(Report::Status::Planned, [&] { prepare({}); });
}

void JobState::run(const Output* output) {
  track(Report::Status::Done, [&] {
    if (output == nullptr) {
      run_attempts([](const Attempt&, Execution& result) { drop_rows(result); }, [] { return true; });
      return;
    }
    // Opened first, so that a wrong path does not cost a query.
    Destination destination(*output, stop_.get_token());
    run_attempts(
        [&](const Attempt& attempt, Execution& result) { write(attempt, result, output->format, destination); },
        [&] { return destination.restart(); });
  });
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

void JobState::run_attempts(const Consumer& consume, const std::function<bool()>& restart) {
  AvoidedFeatures avoided;
  for (int replans = 0;; ++replans) {
    try {
      execute(prepare(avoided), consume);
      return;
    } catch (const Declined& declined) {
      const bool is_new = avoided[declined.platform].insert(declined.feature).second;
      if (!is_new || replans == kMostReplans || !restart()) throw;
      const std::scoped_lock lock(mutex_);
      ++report_.replans;
    }
  }
}

JobState::Attempt JobState::prepare(const AvoidedFeatures& avoided) {
  const AtExit timer = add_time_to(report_.optimize_ms, mutex_);
  JobSessions sessions(*context_, settings_, stop_.get_token(), avoided);
  OptimizerOptions options = optimizer_options(context_->plugins, settings_);
  options.platforms = sessions.platforms();

  const auto connection = connect();
  BoundQuery bound = bind_query(sql_, parameters_, sessions.catalogs(), *context_->database, *connection);
  options.evaluate_constants = [&](const Exprs& exprs) { return evaluate_constants(exprs, *connection); };
  options.statistics = [&](const std::vector<TableUse>& uses) { return gather_statistics(uses, bound.catalogs); };
  OptimizedPlan plan = optimize(bound.plan, options);
  if (stop_.stop_requested()) throw Cancelled();

  Report described = report();
  described.fallback_reason = bound.fallback_reason;
  describe_plan(plan, described);
  const std::scoped_lock lock(mutex_);
  report_ = std::move(described);
  return {std::move(sessions), std::move(bound.plan.outputs), std::move(plan)};
}

void JobState::execute(const Attempt& attempt, const Consumer& consume) {
  const AtExit timer = add_time_to(report_.execute_ms, mutex_);
  const ChannelOptions options{context_->channel_memory, settings_.text("temp.directory"),
                               static_cast<size_t>(settings_.count("executor.queue_batches"))};
  Execution execution(attempt.plan.placed, options, stop_.get_token());
  const AtExit record_figures([&] {
    execution.stop();
    const std::scoped_lock lock(mutex_);
    running_ = nullptr;
    add_figures(execution.figures(), report_);
  });
  {
    const std::scoped_lock lock(mutex_);
    running_ = &execution;
  }
  consume(attempt, execution);
}

void JobState::write(const Attempt& attempt, Execution& result, Format format, Destination& destination) const {
  const Stage& last = attempt.plan.placed.stages.back();
  // Rows that the embedded engine reads from a file keep the file's order, and users rely on that.
  const bool ordered = is_ordered(*attempt.plan.logical) || attempt.sessions.is_embedded(last.platform);
  const ResultStream stream{attempt.outputs.empty() ? result.declared_fields() : channel_fields(attempt.outputs),
                            result, ordered, last.rows.expected};
  const OutputTools tools{*context_->database, [this] { return connect(); }, settings_.text("temp.directory")};
  write_result(stream, format, tools, destination);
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
