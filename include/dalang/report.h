// How a job was planned and what it did.
#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <vector>

#include "dalang/export.h"

namespace DALANG_API dalang {

struct OperatorReport {
  std::string name;
  std::string detail;
  std::vector<OperatorReport> inputs;
};

struct StageReport {
  std::string platform;  ///< Its kind.
  std::string source;    ///< The instance's name.
  OperatorReport root;
  std::vector<std::string> operators;  ///< Their names, inputs first.
  std::string sql;
  double estimated_rows = 0;
  /// The interval that holds the true number of rows with this confidence.
  double low_rows = 0;
  double high_rows = 0;
  double confidence = 0;
  double estimated_ms = 0;  ///< Of its operators and of its transfers' work on its platform, for all its runs.
  bool checkpoint = false;  ///< Whether the rest is planned again if its rows leave the interval.
  /// In a loop's body, these add up over all its runs, while the estimates are for one.
  int64_t rows = 0;
  double ms = 0;
  int64_t runs = 0;
  std::optional<size_t> loop;  ///< The stage of the innermost loop whose body it is in.
  int64_t iterations = 0;      ///< For a loop's own stage.
  /// A line for each run of functions that is called as one.
  std::vector<std::string> chains{};
  bool counted = true;   ///< If not, its rows stayed outside this process, and no platform told their number.
  std::string output{};  ///< The first channel that its rows take, unless that is a plain stream.
};

/// Rows that go from one stage to another. A stage's id is its position in Report::stages.
struct TransferReport {
  size_t from_stage = 0;
  size_t to_stage = 0;
  std::string channel;
  double estimated_rows = 0;
  int64_t rows = 0;
  int64_t bytes = 0;  ///< That passed through this process.
  /// Whether the rows go around this process. After a run, it is false if they fell back on the way through it.
  bool direct = false;
};

/// Why an operator did not go to the database that holds its input, or why its function stays in this process.
struct NoteReport {
  std::string operator_name;
  std::string detail;
  std::string platform;  ///< Its kind; empty for the latter.
  std::string source;
  std::string reason;
};

/// A plan that the job gave up, with the figures of what it had done by then.
struct AbandonedPlan {
  std::string cause;
  std::vector<StageReport> stages;
  std::vector<TransferReport> transfers;
};

/// What a job read from a table or a file.
struct ReadReport {
  std::string table;
  std::optional<int64_t> rows;  ///< Nothing if no one counted them.
  int64_t rejected = 0;
};

/// What a job did to a table or a file. A row that is left as it was does not count.
struct WriteReport {
  std::string target;
  std::string action;  ///< create, replace, insert, upsert, update, delete, merge, drop, or write for a file.
  int64_t inserted = 0;
  int64_t updated = 0;
  int64_t deleted = 0;
  bool in_place = false;   ///< No row left the target's database.
  bool committed = false;  ///< False after a failure, and while its transaction is open.
};

/// After a replan, the plan and the rows are those of the last attempt, while the times cover all attempts.
struct Report {
  enum class Status : uint8_t { Planned, Done, Failed, Interrupted };
  Status status = Status::Planned;
  std::string error;
  std::string error_kind;  ///< After a failure: a word from docs/scheduling.md.
  bool retryable = false;  ///< After a failure: whether running the job again, unchanged, may help.

  double optimize_ms = 0;  ///< From the SQL text to the placed plan, with connecting, catalogs and statistics.
  double execute_ms = 0;   ///< From there to the last row written.
  int replans = 0;
  int64_t rows = 0;           ///< Of all results.
  int64_t spilled_bytes = 0;  ///< By channels and native operators.
  std::vector<ReadReport> reads;
  std::vector<WriteReport> writes;
  /// What became of BEGIN ... COMMIT by the end of this job. That is also the fate of its earlier jobs' writes.
  enum class TransactionState : uint8_t { None, Open, Committed, Undone };
  TransactionState transaction = TransactionState::None;

  std::optional<std::string> fallback_reason;  ///< Why the query runs whole in DuckDB.
  bool exact_search = true;
  bool pinned = false;
  int64_t rank = 0;  ///< How many distinct placements are estimated to be cheaper. See `optimizer.rank`.
  double estimated_ms = 0;
  /// What the plan minimizes, and how much of that it is estimated to take.
  std::string objective = "time";
  std::string objective_unit = "ms";
  double estimated_cost = 0;
  std::optional<OperatorReport> logical_plan;
  std::vector<StageReport> stages;  ///< Producers first; the last gives a result.
  std::vector<TransferReport> transfers;
  std::vector<NoteReport> notes;
  std::vector<AbandonedPlan> abandoned;  ///< One for each replan, in order.
  /// What the plan rests on besides statistics, such as a cost profile or earlier runs. Each is a sentence.
  std::vector<std::string> remarks;
  /// Those of the remarks that say what readers of files left out or assumed. The command prints them.
  std::vector<std::string> notices;
  /// Problems that did not stop the job, such as a damaged run log. The command prints them.
  std::vector<std::string> warnings;
};

/// Sets the status, the error, its kind and whether it is retryable.
void record_failure(const std::exception& error, Report& report);

/// The run's figures, as `--stats` writes them.
std::string stats_json(const Report& report);
/// The plan, as `explain` prints it; with actual figures if the job ran.
std::string explain_json(const Report& report);
std::string explain_text(const Report& report);

}  // namespace DALANG_API dalang
