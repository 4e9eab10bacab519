// The way of a job: lower, optimize, execute, deliver.
#pragma once

#include <mutex>

#include "context/delivery.h"
#include "learning/learner.h"
#include "program/lower.h"
#include "support/at_exit.h"

namespace dalang {

class JobState {
 public:
  /// What a statement without rows does. Unless it `applies`, it only checks.
  using Effect = std::function<void(JobState& job, bool applies)>;

  /// Errors say that they arose in `label`, if there is one.
  JobState(std::shared_ptr<ContextState> context, std::vector<Sink> sinks, JobScope scope, std::string label = {});
  JobState(std::shared_ptr<ContextState> context, Effect effect, JobScope scope, std::string label);

  void plan();
  /// Unless it delivers, the rows are dropped.
  void run(bool delivers);
  /// As Job::pin_with, or Job::pin without a program.
  std::string pin(const std::optional<ProgramText>& program);
  void hold_to(std::string placed_plan);
  /// The fields of the first result, without planning it.
  std::vector<Field> fields();

  const SqlViews& views() const { return *views_; }
  /// Calls `work` on a job for these rows, which has this one's settings, and shares its cancelling and its progress.
  void nest(const StepPtr& rows, std::shared_ptr<const SqlViews> views, const std::function<void(JobState&)>& work);

  void cancel() { stop_.request_stop(); }
  double progress() const;
  Report report() const;

 private:
  /// A plan, and the sessions on which it runs.
  struct Attempt {
    Attempt(const JobState& job, const Storage& storage, const AvoidedFeatures& avoided);

    Storage storage;
    JobSessions sessions;
    LoweredProgram program;
    Learner learner;
    OptimizerOptions options;
    OptimizedPlan plan;
    OptimizerOptions replan_options;
    int64_t replans = 0;  ///< How many plans the job has given up at checkpoints.
  };
  /// One for each of the plan's results.
  using Deliveries = std::vector<std::unique_ptr<Delivery>>;
  using Connection = std::function<EmbeddedConnection&()>;

  /// Runs `work`, and records in the report how it ended.
  void track(Report::Status on_success, const std::function<void()>& work);
  /// Runs the job, and plans it again when a platform declines it and the output can be taken back.
  void run_attempts(bool delivers);
  /// Its copies give one connection, which is made on first use.
  Connection connect_on_use() const;
  /// Only a job that `runs` lets EXPLAIN ANALYZE run its query.
  LoweredProgram lower(const JobSessions& sessions, const Connection& connection, bool runs);
  void prepare(Attempt& attempt, bool runs);
  /// The pinned plan, over the attempt's program and platforms. Throws QueryError if it no longer applies.
  OptimizedPlan pinned_plan(const Attempt& attempt, Report& report) const;
  /// The plan that EXPLAIN shows says more than the one that lists its lines, if it got as far as this job did.
  void adopt_explained(const Attempt& attempt, Report::Status status);
  Checkpoints checkpoints_of(const Attempt& attempt) const;
  /// Runs the attempt's plan, and those that replace it at checkpoints.
  void execute(Attempt& attempt, const Deliveries& deliveries);
  /// False if the plan was given up, before any delivery got a row.
  bool run_plan(Attempt& attempt, const Deliveries& deliveries, Supervision supervision);
  /// A reader's lock would hold up a write to the same file through another source.
  void end_reads(Attempt& attempt) const;
  void commit(const Deliveries& deliveries);
  std::unique_ptr<EmbeddedConnection> connect() const;
  /// Adds the time for which it lives to a figure of the report.
  AtExit add_time_to(double& ms);

  const std::shared_ptr<ContextState> context_;
  const std::vector<Sink> sinks_;
  const Effect effect_;  ///< Only without sinks.
  const Configuration settings_;
  const std::shared_ptr<const SqlViews> views_;
  const std::string label_;
  std::stop_source stop_;
  std::optional<std::string> pinned_;

  mutable std::mutex mutex_;  ///< Guards what follows.
  Report report_;
  const Execution* running_ = nullptr;
  const JobState* nested_ = nullptr;
};

}  // namespace dalang
