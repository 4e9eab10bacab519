// Statements that write, check or commit. Each that takes rows becomes a query, which is planned like any other.
#pragma once

#include "context/statement_write.h"
#include "dalang/job.h"
#include "dalang/platform/embedded.h"

namespace dalang {

/// COPY ... TO.
struct FileWrite {
  StepPtr rows;
  Output output;
};

struct Assertion {
  StepPtr rows;
  Sink::MakeReceiver check;  ///< It throws AssertionFailed.
};

enum class TransactionStep : uint8_t { Begin, Commit, Rollback };

using StatementAction = std::variant<StatementWrite, FileWrite, Assertion, TransactionStep>;

/// What an `sql` step with one statement does, if it is of these kinds. It checks the syntax and the parameters, and
/// computes paths in the connection's time zone. `database` must outlive the result. Throws QueryError, with the place.
std::optional<StatementAction> read_action(const StepPtr& statement, EmbeddedDatabase& database,
                                           EmbeddedConnection& connection);

/// The query that EXPLAIN shows for an action that writes no table. Throws QueryError if it has none.
StepPtr explained_rows(const StatementAction& action);

}  // namespace dalang
