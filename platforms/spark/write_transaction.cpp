#include "write_transaction.h"

#include <fmt/format.h>

#include <utility>

#include "catalog.h"
#include "dalang/text.h"

namespace dalang::spark {

void SparkTransaction::add(std::shared_ptr<Client> client, std::string table, std::vector<CommitStep> steps) {
  const std::scoped_lock lock(mutex_);
  // A job that is planned again opens its writer again.
  std::erase_if(writes_, [&](const PendingWrite& write) { return write.table == table; });
  writes_.push_back({std::move(client), std::move(table), std::move(steps)});
}

void SparkTransaction::apply(const PendingWrite& write) {
  size_t done = 0;
  try {
    for (; done < write.steps.size(); ++done) write.client->execute(write.steps[done].statement, {});
  } catch (const Error& error) {
    if (write.steps[done].is_tidying) return;
    // It is no TransientError in any case, since a second try might add the rows twice.
    std::string message = fmt::format("cannot write {}: {}", printable(write.table), error.what());
    if (failure_of(error) == nullptr) message += "\nSpark may still have done the write, so look at the table.";
    try {
      while (done > 0) write.client->execute({write.steps[--done].undo}, {});
    } catch (const Error&) {
      message += "\nTo undo its start, run this in Spark: " + printable(write.steps[done].undo);
    }
    throw SourceError(message);
  }
}

void SparkTransaction::commit() {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> written;
  for (const PendingWrite& write : std::exchange(writes_, {})) {
    try {
      apply(write);
    } catch (const SourceError& error) {
      if (written.empty()) throw;
      throw SourceError(fmt::format("{}\nThese were written before: {}.", error.what(), join(written, ", ")));
    }
    written.push_back(printable(write.table));
  }
}

std::shared_ptr<Transaction> begin_transaction() { return std::make_shared<SparkTransaction>(); }

}  // namespace dalang::spark
