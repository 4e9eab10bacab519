// The statements of a script, for programs that run them one by one. docs/scripts.md is the guide.
//
//   for (const dalang::Statement& statement : context.statements(script)) {
//     statement.job(dalang::Output{dalang::Format::Table}).run();
//   }
#pragma once

#include "dalang/settings.h"
#include "dalang/table.h"

namespace DALANG_API dalang {

struct StatementState;

/// A statement whose syntax is right, with the values of its parameters. It is a small immutable value, which many
/// threads may use. It keeps its context alive. A transaction that is not committed is undone once its statements and
/// their jobs are gone.
class Statement {
 public:
  enum class Kind : uint8_t {
    Query,        ///< Also SHOW, DESCRIBE, SUMMARIZE and EXPLAIN.
    Write,        ///< To a table or a file.
    Transaction,  ///< BEGIN, COMMIT or ROLLBACK.
    Assertion,
    Definition,  ///< Of a view or a setting.
  };

  explicit Statement(std::shared_ptr<const StatementState> state) : state_(std::move(state)) {}

  /// As the script has it, without the semicolon and the comments around it.
  const std::string& text() const;
  /// Where it starts in the script, from 1.
  size_t line() const;
  Kind kind() const;
  bool gives_rows() const { return kind() == Kind::Query; }
  /// True if it changes a table or a file, or begins or ends a transaction.
  bool writes() const { return kind() == Kind::Write || kind() == Kind::Transaction; }

  /// Its rows, as Context::sql() would give them. Throws UsageError if it gives none, or is inside a transaction,
  /// whose writes only its job() sees.
  Table table() const;
  /// A job that runs it, with the views and settings that the context has now. So make it only once the statements
  /// before it have run. Its rows, if any, go to `output`, or else are dropped. Only Job::run() has the statement's
  /// effect, while Job::plan() checks it. `settings` are as for Context::job(). Throws UsageError.
  Job job(const std::optional<Output>& output = {}, const Settings& settings = {}) const;
  /// The same, but its rows go to a receiver. Throws UsageError if it gives none.
  Job job_into(Sink::MakeReceiver receiver, const Settings& settings = {}) const;
  /// The same statement as a part of the transaction that `begin`, the BEGIN of another script, starts. So a program
  /// can add statements to a transaction one at a time. Throws UsageError if it cannot stand in a transaction.
  Statement inside(const Statement& begin) const;

 private:
  std::shared_ptr<const StatementState> state_;
};

}  // namespace DALANG_API dalang
