// The part of a job that runs its plans, one after the other, and delivers the rows of the last.
#include <fmt/format.h>

#include "context/job_state.h"
#include "context/plan_report.h"
#include "context/table_target.h"
#include "executor/concurrently.h"
#include "optimizer/replan/replanner.h"

namespace dalang {

void JobState::run_attempts(bool delivers) {
  const Storage storage = context_->storage();
  const OutputTools tools{*context_->database, [this] { return connect(); }, settings_.text("temp.directory")};
  std::optional<Attempt> attempt;  // It outlives the deliveries, which may write through its sessions.
  Deliveries deliveries;
  for (const auto& sink : sinks_) {
    deliveries.push_back(delivers ? make_delivery(sink, tools, storage, stop_.get_token()) : make_null_delivery());
  }

  const auto learn = [&](bool finished) {
    attempt->learner.save(finished);
    const std::scoped_lock lock(mutex_);
    attempt->learner.describe(report_);
  };
  AvoidedFeatures avoided;
  // This ends, since each attempt avoids one more of the platforms' few features.
  while (true) {
    try {
      const int64_t replans = attempt ? attempt->replans : 0;
      attempt.emplace(*this, storage, avoided).replans = replans;
      prepare(*attempt, true);
      deliveries.resize(sinks_.size());
      for (const auto& cache : attempt->program.unfilled) deliveries.push_back(make_cache_delivery(cache, storage));
      execute(*attempt, deliveries);
      break;
    } catch (const Declined& declined) {
      const bool is_new = avoided[declined.platform].insert(declined.feature).second;
      const auto restarts = [](const auto& delivery) { return delivery->restart(); };
      if (pinned_ || !is_new || !std::ranges::all_of(deliveries, restarts)) throw;
      const std::scoped_lock lock(mutex_);
      abandon_plan(fmt::format("{} declined it: {}", declined.platform, declined.what()), report_);
    } catch (...) {
      // A plan so bad that it is interrupted, or runs out of memory, has the most to teach.
      if (attempt) learn(false);
      throw;
    }
  }
  learn(true);
  adopt_explained(*attempt, Report::Status::Done);
  if (delivers) end_reads(*attempt);
  commit(deliveries);
}

void JobState::execute(Attempt& attempt, const Deliveries& deliveries) {
  const AtExit timer = add_time_to(report_.execute_ms);
  for (size_t i = 0; i < deliveries.size(); ++i)
    deliveries[i]->prepare(attempt.sessions, attempt.program.results.at(i));

  Replanner replanner(attempt.replan_options, settings_.flag("optimizer.force_replans"));
  const auto gives_up = [&](const Standing& standing) { return replanner.gives_up(attempt.plan, standing); };
  while (!run_plan(attempt, deliveries, {checkpoints_of(attempt), gives_up, replanner.handover()})) {
    if (stop_.stop_requested()) throw Cancelled();
    attempt.plan = replanner.next(attempt.plan);
    ++attempt.replans;
    Report described = report();
    abandon_plan(replanner.cause(), described);
    describe_placement(attempt.plan.placed, described);
    mark_checkpoints(checkpoints_of(attempt), described);
    const std::scoped_lock lock(mutex_);
    report_ = std::move(described);
  }
}

bool JobState::run_plan(Attempt& attempt, const Deliveries& deliveries, Supervision supervision) {
  const PlacedPlan& plan = attempt.plan.placed;
  const bool may_start_again =
      std::ranges::any_of(plan.stages, [](const Stage& stage) { return stage.platform->may_decline(stage.fragment); });

  Execution execution(plan, {attempt.storage, static_cast<size_t>(settings_.count("executor.queue_batches"))},
                      stop_.get_token(), std::move(supervision));
  const AtExit record_figures([&] {
    execution.stop();
    const std::vector<StageFigures> figures = execution.figures();
    attempt.learner.observe(attempt.plan, figures);
    const std::scoped_lock lock(mutex_);
    running_ = nullptr;
    add_figures(figures, report_);
    report_.spilled_bytes = *attempt.storage.spilled_bytes;
    report_.rows = 0;
    for (size_t i = 0; i < sinks_.size(); ++i) report_.rows += report_.stages[plan.results[i].stage].rows;
  });
  {
    const std::scoped_lock lock(mutex_);
    running_ = &execution;
  }
  if (!execution.await_checkpoints()) return false;

  concurrently(deliveries.size(), [&](size_t i) {
    try {
      const Stage& stage = plan.stages[plan.results[i].stage];
      const std::vector<Field>& fields = attempt.program.results[i];
      // Rows that an embedded engine reads from a file keep the file's order, and users rely on that.
      const bool ordered = plan.results[i].ordered || !attempt.sessions.is_attached(stage.platform);
      const ResultStream result{fields.empty() ? execution.declared_fields() : fields, execution.result(i), ordered,
                                stage.rows.expected};
      if (may_start_again && deliveries[i]->hands_rows_on()) {
        receive_when_complete(*deliveries[i], result, attempt.storage, stop_.get_token());
      } else {
        deliveries[i]->receive(result);
      }
      execution.abandon(i);
    } catch (...) {
      execution.fail(std::current_exception());
    }
  });
  execution.throw_if_failed();
  return true;
}

void JobState::end_reads(Attempt& attempt) const {
  std::vector<std::string> written;
  for (const auto& sink : sinks_) {
    if (const auto* table = std::get_if<TableTarget>(&sink.target)) written.push_back(written_source(*table));
  }
  if (written.empty()) return;
  attempt.plan = {};
  attempt.options = {};
  attempt.replan_options = {};
  attempt.program = {};
  attempt.sessions.close_sources_except(written);
}

void JobState::commit(const Deliveries& deliveries) {
  const AtExit timer = add_time_to(report_.execute_ms);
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

}  // namespace dalang
