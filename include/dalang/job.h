// Jobs, and the sinks that say where their results go.
//
//   std::vector<Order> late;
//   dalang::Job job = context.job({orders.to_file("all.parquet"), orders.filter(is_late).to_vector(late)});
//   job.run();
#pragma once

#include <memory>

#include "dalang/dataflow/step.h"
#include "dalang/error.h"
#include "dalang/output.h"
#include "dalang/report.h"

namespace DALANG_API dalang {

class BatchReader;
class Job;
struct Field;

/// Takes the rows of one result in one run of a job.
class ResultReceiver {
 public:
  virtual ~ResultReceiver() = default;
  /// Reads the batches, on one thread. It may stop early.
  virtual void receive(const std::vector<Field>& fields, BatchReader& batches) = 0;
  /// Takes back what it received, before the job is planned again. False if it cannot.
  virtual bool restart() = 0;
  /// If restart() never fails, the job need not hold rows back while it may still be planned again.
  virtual bool always_restarts() const { return false; }
  /// Called once every result of the job is complete.
  virtual void commit() {}
};

/// A database's table, by its name in SQL.
struct TableTarget {
  std::string name;
  WriteMode mode = WriteMode::Create;
  std::vector<std::string> keys;  ///< The columns by which an upsert matches rows. By default, the primary key.
};

/// Some rows and where they go. Tables and datasets make them.
struct Sink {
  using MakeReceiver = std::function<std::unique_ptr<ResultReceiver>()>;

  Flow rows;
  std::variant<Output, TableTarget, MakeReceiver> target;

  /// A job with this sink alone, and its context's settings.
  Job job() const;
};

/// The sinks' program as a JSON plan. Throws UsageError, naming the operator, if it has a C++ function.
std::string plan_json(const std::vector<Sink>& sinks);

/// A program as `dalang run` reads it.
struct ProgramText {
  enum class Kind : uint8_t { Sql, Plan };
  Kind kind = Kind::Sql;
  std::string text;  ///< A script with one query, or a JSON plan.
};

/// Whether the text says that it is what Job::pin() gives, rather than a JSON plan. It may still be damaged.
bool is_pinned_plan(std::string_view json);
/// The program that a pinned plan holds. Nothing if only C++ can build it. Throws QueryError.
std::optional<ProgramText> pinned_program(std::string_view json);

class JobState;

/// One program with its sinks. One thread plans or runs it, while any may call cancel(), progress() and report().
class Job {
 public:
  explicit Job(std::unique_ptr<JobState> state);
  Job(Job&& other) noexcept;
  Job& operator=(Job&& other) noexcept;
  ~Job();

  /// Each of these plans the job afresh. They throw Error, and Cancelled after cancel().
  /// Plans it without running it.
  void plan();
  /// Runs it and drops the rows.
  void analyze();
  /// Runs it. Files, tables and vectors change only once every result is complete. A write to a pipe ends early,
  /// without an error, if its reader goes away; the process must ignore SIGPIPE for that.
  void run();

  /// The plan as text, with actual figures if the job has run. Plans it first if it has not been planned.
  std::string explain();

  /// Plans the job, holds it to that plan from now on, and gives the plan as JSON. See docs/pinning.md.
  std::string pin();
  /// The same, and stores the text from which the job was made, so that `dalang run` needs no other file.
  std::string pin_with(const ProgramText& program);
  /// Holds the job to a plan that pin() gave. If that no longer applies, the job fails with a QueryError before it
  /// reads any rows.
  void pin(std::string placed_plan);

  /// Also stops what the job runs in databases.
  void cancel();
  /// An estimate from 0 to 1.
  double progress() const;
  /// Complete once plan(), analyze() or run() has returned or thrown.
  Report report() const;

 private:
  std::unique_ptr<JobState> state_;
};

}  // namespace DALANG_API dalang
