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
/// threads may use. It keeps its context alive.
class Statement {
 public:
  explicit Statement(std::shared_ptr<const StatementState> state) : state_(std::move(state)) {}

  /// As the script has it, without the semicolon and the comments around it.
  const std::string& text() const;
  /// Where it starts in the script, from 1.
  size_t line() const;
  /// True for a query, SHOW, DESCRIBE, SUMMARIZE and EXPLAIN.
  bool gives_rows() const;
  /// True if it changes a table or a file, or begins or ends a transaction.
  bool writes() const;

  /// Its rows, as Context::sql() would give them. Throws UsageError if it gives none.
  Table table() const;
  /// A job that runs it, with the views and settings that the context has now. So make it only once the statements
  /// before it have run. Its rows, if any, go to `output`, or else are dropped. Only Job::run() has the statement's
  /// effect, while Job::plan() checks it. `settings` are as for Context::job(). Throws UsageError.
  Job job(const std::optional<Output>& output = {}, const Settings& settings = {}) const;

 private:
  std::shared_ptr<const StatementState> state_;
};

}  // namespace DALANG_API dalang
