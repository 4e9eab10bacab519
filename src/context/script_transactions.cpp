#include "context/script_transactions.h"

#include <fmt/format.h>

#include <utility>

#include "dalang/text.h"

namespace dalang {
namespace {

[[noreturn]] void refuse(const QueryText& statement, const std::string& message) {
  throw statement.error_at(statement.tokens()[0].start, message);
}

}  // namespace

const char* bar_to_transaction(const StatementAction& action) {
  if (std::holds_alternative<FileWrite>(action)) {
    return "a transaction spans one database, and cannot take a file back. Put this COPY after the COMMIT.";
  }
  const auto* step = std::get_if<TransactionStep>(&action);
  if (step == nullptr || *step != TransactionStep::Begin) return nullptr;
  return "a transaction is open already, and they do not nest.";
}

void TransactionBlock::begin() {
  auto transaction = std::make_shared<ScriptTransaction>();
  const std::scoped_lock lock(mutex_);
  transaction_.swap(transaction);
}

std::shared_ptr<ScriptTransaction> TransactionBlock::transaction() const {
  const std::scoped_lock lock(mutex_);
  return transaction_;
}

std::shared_ptr<TransactionBlock> TransactionChecker::add(const QueryText& statement,
                                                          const std::optional<StatementAction>& action) {
  if (!action) return open_;
  if (const char* bar = bar_to_transaction(*action); open_ && bar != nullptr) refuse(statement, bar);
  if (const auto* step = std::get_if<TransactionStep>(&*action)) return add_step(statement, *step);
  if (!open_) return nullptr;
  if (const auto* write = std::get_if<StatementWrite>(&*action)) add_write(statement, *write);
  return open_;
}

std::shared_ptr<TransactionBlock> TransactionChecker::add_step(const QueryText& statement, TransactionStep step) {
  if (step != TransactionStep::Begin) {
    if (!open_) refuse(statement, "there is no transaction to end: no BEGIN comes before this in the script.");
    return std::exchange(open_, nullptr);
  }
  begin_ = statement;
  written_ = nullptr;
  return open_ = std::make_shared<TransactionBlock>();
}

/// The source of a name that does not start with one shows only when its job runs, which checks this again.
void TransactionChecker::add_write(const QueryText& statement, const StatementWrite& write) {
  const RegisteredInstance* source = write.name.size() > 1 ? context_.source_named(write.name[0]) : nullptr;
  if (written_ == nullptr) written_ = source;
  if (source == nullptr || source == written_) return;
  refuse(statement, fmt::format("the transaction writes to {}, and cannot span a second database, {}. COMMIT first.",
                                printable(written_->name), printable(source->name)));
}

void TransactionChecker::finish() const {
  if (open_) refuse(begin_.value(), "this transaction has no COMMIT or ROLLBACK, so nothing was run.");
}

}  // namespace dalang
