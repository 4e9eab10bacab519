// One report for the statements of a script. docs/scheduling.md says what it counts.
#pragma once

#include "dalang/report.h"

namespace DALANG_API dalang {

class ScriptReport {
 public:
  struct Entry {
    size_t line = 0;
    Report report;
  };

  /// Takes the report of each job in turn, also that of one that failed. `line` is where its statement starts, if it
  /// has one.
  void add(const Report& report, std::optional<size_t> line = {});
  /// For an error that may have arisen outside any job.
  void fail(const std::exception& error) { record_failure(error, total_); }

  /// The reads, writes, times and messages of all jobs. Its plan is that of the last one that had a plan or failed.
  const Report& total() const { return total_; }
  /// Their writes are `committed` once their transaction is.
  const std::vector<Entry>& statements() const { return statements_; }

 private:
  void mark_committed();

  Report total_;
  std::vector<Entry> statements_;
  /// Where the open transaction starts in `statements_` and in the writes of `total_`.
  std::optional<std::pair<size_t, size_t>> open_since_;
};

/// The figures of the total and of each statement, as `--stats` writes them.
std::string stats_json(const ScriptReport& report);

}  // namespace DALANG_API dalang
