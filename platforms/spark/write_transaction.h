// Spark has no transactions. So a job's rows are first computed, checked and kept, and the commit stores them.
#pragma once

#include <mutex>

#include "client.h"
#include "dalang/platform/writes.h"

namespace dalang::spark {

/// A statement of a commit, and the one that takes it back if a later one of the same write fails.
struct CommitStep {
  SparkRelation::Query statement;
  std::string undo{};
  bool is_tidying = false;  ///< The write stands even if it fails.
};

class SparkTransaction final : public Transaction {
 public:
  void serve_one_job() override { serves_one_job_ = true; }
  /// If not, a later statement would have to see the writes, or might undo them.
  bool serves_one_job() const { return serves_one_job_; }

  void add(std::shared_ptr<Client> client, std::string table, std::vector<CommitStep> steps);
  void commit() override;

 private:
  struct PendingWrite {
    std::shared_ptr<Client> client;
    std::string table;
    std::vector<CommitStep> steps;
  };

  static void apply(const PendingWrite& write);

  bool serves_one_job_ = false;
  std::mutex mutex_;
  std::vector<PendingWrite> writes_;
};

}  // namespace dalang::spark
