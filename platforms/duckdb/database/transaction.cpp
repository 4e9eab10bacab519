#include "transaction.h"

#include <fmt/format.h>

#include <atomic>

#include "dalang/text.h"

namespace dalang::duck {

DatabaseTransaction::Lease::Lease(DatabaseTransaction& transaction)
    : connection_(transaction.open()),
      follow_job_(transaction.wait_.stop, [&transaction] { transaction.interrupt_.request_stop(); }) {}

void DatabaseTransaction::serve(const JobEnvironment& job) {
  wait_ = file_.lock_wait(job);
  wanted_zone_ = job.settings.text("time_zone");
}

EmbeddedConnection& DatabaseTransaction::open() {
  if (wait_.stop.stop_requested()) throw Cancelled();
  if (interrupt_.stop_requested()) throw QueryError("an interrupted statement has ended the transaction.");
  if (!attachment_) {
    new_file_.reset();
    new_file_ = NewDatabaseFile::claim(file_.source, file_.path, wait_);
    const auto access = is_dry_ && !new_file_ ? Attachment::Access::Read : Attachment::Access::Write;
    attachment_.emplace(file_, access, wait_, new_file_ ? new_file_->draft() : "");
  }
  if (!connection_) {
    auto connection = file_.database.connect(wanted_zone_, interrupt_.get_token());
    connection->execute("BEGIN");
    connection_ = std::move(connection);
  } else if (zone_ != wanted_zone_) {
    file_.database.connect(wanted_zone_, {});  // An unknown zone fails there, and not in the transaction.
    connection_->execute("SET SESSION TimeZone = " + quote_text(wanted_zone_));
  }
  zone_ = wanted_zone_;
  return *connection_;
}

const std::string& DatabaseTransaction::alias() {
  open();
  return attachment_->alias();
}

void DatabaseTransaction::start_again() { connection()->execute("ROLLBACK; BEGIN"); }

void DatabaseTransaction::verify(const std::stop_token& stop) {
  wait_.stop = stop;
  if (has_written_) connection()->execute("SELECT 1");
}

void DatabaseTransaction::commit() {
  wait_.stop = {};
  if (has_written_) {
    // DuckDB answers the COMMIT of a transaction that has failed by undoing it without a word. Any query fails then.
    connection()->execute("SELECT 1; COMMIT");
    if (new_file_) empty_log();
  }
  connection_.reset();
  attachment_.reset();
  if (new_file_ && has_written_) new_file_->publish({".wal", ".wal.checkpoint", ".wal.recovery"});
  new_file_.reset();
}

void DatabaseTransaction::empty_log() {
  const auto attempt = [&] {
    try {
      connection()->execute("CHECKPOINT " + quote_name(attachment_->alias()));
      return true;
    } catch (const Error& error) {
      // Another transaction of the context may have listed the file's tables.
      if (std::string_view(error.what()).find("transactions active") == std::string::npos) throw;
      return false;
    }
  };
  if (wait_.until(attempt)) return;
  throw TransientError(fmt::format("source {} ({}): cannot finish the new file while another transaction is open.",
                                   file_.source, printable(file_.path.string())));
}

class ShieldedInputs::Reader final : public BatchReader {
 public:
  Reader(ShieldedInputs& inputs, BatchReader& rows) : inputs_(inputs), rows_(rows) {}

  std::optional<Batch> next() override {
    try {
      if (!inputs_.has_failed()) return rows_.next();
    } catch (...) {
      const std::scoped_lock lock(inputs_.mutex_);
      if (!inputs_.failure_) inputs_.failure_ = std::current_exception();
    }
    return std::nullopt;
  }

  std::atomic<bool> is_taken = false;

 private:
  ShieldedInputs& inputs_;
  BatchReader& rows_;
};

std::string ShieldedInputs::add(BatchReader& rows, const std::vector<Type>& types, double estimated_rows,
                                bool ordered) {
  EmbeddedInput input{.estimated_rows = estimated_rows, .ordered = ordered};
  for (const Type& type : types) input.fields.push_back({fmt::format("c{}", input.fields.size()), type.carrier()});
  input.open = [reader = std::make_shared<Reader>(*this, rows)] {
    // A second scan would find no rows, and give a wrong answer without a word.
    if (reader->is_taken.exchange(true)) throw InternalError("DuckDB tried to scan an input twice");
    return reader;
  };
  return handles_.emplace_back(database_.add_input(std::move(input)))->sql();
}

bool ShieldedInputs::has_failed() const {
  const std::scoped_lock lock(mutex_);
  return failure_ != nullptr;
}

void ShieldedInputs::throw_if_failed() const {
  const std::scoped_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace dalang::duck
