// Which statements of a script lie between BEGIN and COMMIT, and what may stand there.
#pragma once

#include <mutex>

#include "context/context_state.h"
#include "context/transactions.h"
#include "program/statements/action.h"

namespace dalang {

/// What the statements from one BEGIN to its COMMIT or ROLLBACK share. Many threads may use it.
class TransactionBlock {
 public:
  /// So that the statements can be run again. It undoes what an earlier run left uncommitted.
  void begin();
  std::shared_ptr<ScriptTransaction> transaction() const;

 private:
  mutable std::mutex mutex_;
  /// Even before BEGIN has run, no write of the block commits by itself.
  std::shared_ptr<ScriptTransaction> transaction_ = std::make_shared<ScriptTransaction>();
};

/// Why the action cannot stand in an open transaction, or null if it can.
const char* bar_to_transaction(const StatementAction& action);

/// Follows a script's statements before any runs. It throws QueryError, with the place.
class TransactionChecker {
 public:
  explicit TransactionChecker(const ContextState& context) : context_(context) {}

  /// Takes the next statement, and gives the block that it belongs to, or null.
  std::shared_ptr<TransactionBlock> add(const QueryText& statement, const std::optional<StatementAction>& action);
  void finish() const;

 private:
  std::shared_ptr<TransactionBlock> add_step(const QueryText& statement, TransactionStep step);
  void add_write(const QueryText& statement, const StatementWrite& write);

  const ContextState& context_;
  std::shared_ptr<TransactionBlock> open_;
  std::optional<QueryText> begin_;
  const RegisteredInstance* written_ = nullptr;
};

}  // namespace dalang
