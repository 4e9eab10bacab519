#pragma once

#include "context/table_target.h"
#include "context/transactions.h"

namespace dalang {

/// The tables that one run of a job writes, and the transactions in which it writes and reads their sources.
class JobWrites {
 public:
  /// `script` is null outside BEGIN. Unless the run `applies`, the script's transaction does not learn of the writes.
  /// Throws QueryError and SourceError.
  JobWrites(std::vector<WriteTarget> targets, const ContextState& context, const JobEnvironment& job,
            const SqlViews& views, ScriptTransaction* script, bool applies);

  const std::vector<WriteTarget>& targets() const { return targets_; }
  const Transactions& transactions() const { return transactions_; }
  std::vector<std::string> sources() const;
  /// Whether no other write of the job, and no source under another name, can be in the way of this one.
  bool has_database_to_itself(const WriteTarget& target) const;

 private:
  Transaction& begin(const WriteTarget& target, const JobEnvironment& job);

  const ContextState& context_;
  std::vector<WriteTarget> targets_;
  Transactions transactions_;
};

}  // namespace dalang
