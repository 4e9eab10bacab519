#include "program/statements/action.h"

#include "dalang/text.h"
#include "program/statements/assertion.h"
#include "program/statements/copy.h"
#include "program/statements/table_statements.h"
#include "sql/parameters.h"
#include "sql/script.h"
#include "sql/statement.h"

namespace dalang {
namespace {

std::optional<TransactionStep> read_transaction_step(const std::string& verb, SqlPart rest) {
  static const std::map<std::string, TransactionStep> steps = {
      {"begin", TransactionStep::Begin}, {"start", TransactionStep::Begin},       {"commit", TransactionStep::Commit},
      {"end", TransactionStep::Commit},  {"rollback", TransactionStep::Rollback}, {"abort", TransactionStep::Rollback}};
  const auto step = steps.find(verb);
  if (step == steps.end()) return std::nullopt;
  if (!rest.accept("transaction")) rest.accept("work");
  rest.expect_end("a transaction has no modes and no savepoints, so the statement must end here.");
  return step->second;
}

void refuse_returning(SqlPart rest) {
  rest.take_until({"returning"});
  rest.expect_end("RETURNING is not supported. Query the table afterwards, inside BEGIN ... COMMIT if need be.");
}

}  // namespace

std::optional<StatementAction> read_action(const StepPtr& statement, EmbeddedDatabase& database,
                                           EmbeddedConnection& connection) {
  const auto text = std::make_shared<const QueryText>(one_statement(statement->arguments.text("text")));
  const auto verb_index = action_verb(*text);
  if (!verb_index) return std::nullopt;
  SqlPart rest(text);
  const StatementScope scope(statement, text, rest.take(*verb_index), database);
  const std::string verb = to_lower(rest.take(1)[0].text);
  QueryText unbound = *text;
  const ParameterBinder all_have_values(scope.parameters(), unbound);

  if (const auto step = read_transaction_step(verb, rest)) return *step;
  if (verb == "assert") return read_assertion(scope, rest, connection);
  if (verb == "copy") return read_copy(scope, rest, connection);
  if (verb == "create") return read_create_table(scope, rest, connection);
  if (verb == "drop") return read_drop_table(rest);
  if (verb == "truncate") return read_truncate(scope, rest);

  check_syntax(*text, connection);
  refuse_returning(rest);
  if (verb == "insert") return read_insert(scope, rest);
  if (verb == "update") return read_update(scope, rest);
  return verb == "delete" ? read_delete(scope, rest) : read_merge(scope, rest);
}

StepPtr explained_rows(const StatementAction& action) {
  if (const auto* file = std::get_if<FileWrite>(&action)) return file->rows;
  if (const auto* assertion = std::get_if<Assertion>(&action)) return assertion->rows;
  throw QueryError("BEGIN, COMMIT and ROLLBACK have no plan to explain.");
}

}  // namespace dalang
