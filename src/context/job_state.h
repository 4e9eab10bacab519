// The way of a job: lower, optimize, execute, deliver.
#pragma once

#include <mutex>

#include "context/delivery.h"
#include "program/lower.h"

namespace dalang {

class Execution;

class JobState {
 public:
  JobState(std::shared_ptr<ContextState> context, std::vector<Sink> sinks, Configuration settings);

  void plan();
  /// Unless it delivers, the rows are dropped.
  void run(bool delivers);
  /// The fields of the first result, without planning it.
  std::vector<Field> fields();

  void cancel() { stop_.request_stop(); }
  double progress() const;
  Report report() const;

 private:
  /// A plan, and the sessions on which it runs.
  struct Attempt {
    Attempt(const JobState& job, const Storage& storage, const AvoidedFeatures& avoided);

    JobSessions sessions;
    LoweredProgram program;
    OptimizedPlan plan;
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
  LoweredProgram lower(const JobSessions& sessions, const Connection& connection) const;
  void prepare(Attempt& attempt);
  void execute(const Attempt& attempt, const Deliveries& deliveries, const Storage& storage);
  /// A reader's lock would hold up a write to the same file through another source.
  void end_reads(Attempt& attempt) const;
  void commit(const Deliveries& deliveries);
  std::unique_ptr<EmbeddedConnection> connect() const;

  const std::shared_ptr<ContextState> context_;
  const std::vector<Sink> sinks_;
  const Configuration settings_;
  std::stop_source stop_;

  mutable std::mutex mutex_;  ///< Guards what follows.
  Report report_;
  const Execution* running_ = nullptr;
};

}  // namespace dalang
