// The way of a job: bind, optimize, execute, write.
#pragma once

#include <mutex>

#include "context/job_sessions.h"
#include "dalang/context.h"

namespace dalang {

class Destination;
class Execution;

class JobState {
 public:
  JobState(std::shared_ptr<ContextState> context, std::string sql, Parameters parameters, Configuration settings);

  void plan();
  /// Without an output, the rows are dropped.
  void run(const Output* output);

  void cancel() { stop_.request_stop(); }
  double progress() const;
  Report report() const;

 private:
  /// A plan, and the sessions on which it runs.
  struct Attempt {
    JobSessions sessions;
    std::vector<Column> outputs;
    OptimizedPlan plan;
  };
  /// Takes the result.
  using Consumer = std::function<void(const Attempt&, Execution&)>;

  /// Runs `work`, and records in the report how it ended.
  void track(Report::Status on_success, const std::function<void()>& work);
  /// Runs the query, and plans it again when a platform declines it and `restart` can take back the output.
  void run_attempts(const Consumer& consume, const std::function<bool()>& restart);
  Attempt prepare(const AvoidedFeatures& avoided);
  void execute(const Attempt& attempt, const Consumer& consume);
  void write(const Attempt& attempt, Execution& result, Format format, Destination& destination) const;
  std::unique_ptr<EmbeddedConnection> connect() const;

  const std::shared_ptr<ContextState> context_;
  const std::string sql_;
  const Parameters parameters_;
  const Configuration settings_;
  std::stop_source stop_;

  mutable std::mutex mutex_;  ///< Guards what follows.
  Report report_;
  const Execution* running_ = nullptr;
};

}  // namespace dalang
