#include "transaction.h"

#include <fmt/format.h>

#include <utility>

#include "dalang/text.h"
#include "errors.h"
#include "pool.h"

namespace dalang::postgres {

PostgresTransaction::~PostgresTransaction() {
  if (!held_.connection) return;
  kept_->keep(std::move(held_.connection), source_.idle_connections, Patience::up_to(kCleanUpTime));
}

Connection& PostgresTransaction::connection() const {
  if (!held_.connection) throw_lost_connection(source_, "the transaction's writes were undone");
  return *held_.connection;
}

PostgresTransaction::Loan PostgresTransaction::lend(const Source& borrower) {
  connection().serve(borrower);
  return std::exchange(held_, {});
}

void PostgresTransaction::take_back(Loan loan) {
  held_ = std::move(loan);
  if (held_.connection) held_.connection->serve(source_);
}

void PostgresTransaction::verify(const std::stop_token& stop) {
  if (!has_written_) return;
  connection().run(fmt::format("{}; SET CONSTRAINTS ALL IMMEDIATE; {}; {}", kUndo, kLeaveSavepoint, kSetSavepoint),
                   {stop});
}

void PostgresTransaction::commit() {
  if (!has_written_) return;
  Connection& own = connection();
  try {
    // The first statement fails in a transaction that has failed, where COMMIT would roll back without an error.
    own.run(fmt::format("{}; COMMIT", kUndo), {});
  } catch (const LostConnection&) {
    throw SourceError(
        fmt::format("lost the connection to source {} during the commit, so it is unknown whether the writes took "
                    "effect. They did either all or not at all: look at the tables before you run the job again.",
                    quote_name(source_.name)));
  }
  has_written_ = false;
  staging_tables_.clear();
}

}  // namespace dalang::postgres
