#include "connection.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <thread>
#include <utility>

#include "dalang/text.h"
#include "file_cache.h"
#include "functions/functions.h"

namespace dalang::sqlite {
namespace {

constexpr int kStepsBetweenChecks = 10'000;  // About a tenth of a millisecond.
constexpr auto kLockPoll = std::chrono::milliseconds(5);
/// Also what a sort holds before it spills. The file's own pages are mapped and need no cache.
constexpr int kCacheKibibytes = 64 * 1024;
/// ANALYZE reads no more of an input's index than this, and takes no samples of it.
constexpr int kAnalyzedRows = 1000;
constexpr int64_t kMappedBytes = int64_t{1} << 31;

/// SQLite has no code for these, only messages.
bool names_a_limit(std::string_view message) {
  constexpr std::array kLimits = {"tables in a join",  "too many terms",     "too many columns",
                                  "tree is too large", "Recursion limit",    "parser stack overflow",
                                  "too many FROM",     "too many arguments", "too many references",
                                  "too big",           "statement too long"};
  return std::ranges::any_of(kLimits, [&](const char* limit) { return message.find(limit) != std::string_view::npos; });
}

}  // namespace

bool Statement::step() {
  // An aggregate can fail unheard, when a statement is ended early.
  connection_->helpers().failure = nullptr;
  const int status = sqlite3_step(handle());
  if ((status != SQLITE_ROW && status != SQLITE_DONE) || connection_->gave_up_on_lock_) connection_->fail();
  return status == SQLITE_ROW;
}

std::string Statement::text(int column) const { return std::string(text_of(value(column))); }

Connection::Connection(std::string source, std::string path, const JobEnvironment& job, EmbeddedDatabase& embedded,
                       Access access)
    : source_(std::move(source)),
      path_(std::move(path)),
      access_(access),
      threads_(job.settings.count("threads")),
      checks_foreign_keys_(job.settings.source(source_).flag("foreign_keys")),
      helpers_(source_, embedded) {
  serve(job);
}

void Connection::serve(const JobEnvironment& job) {
  feature_past_limits_ = job.avoided.contains(kWholeFragments) ? kScanFilters : kWholeFragments;
  lock_timeout_ = job.settings.source(source_).duration("lock_timeout");
  statement_timeout_ = job.settings.source(source_).duration("statement_timeout");
  job_stop_ = job.stop;
  statement_stop_ = {};
  helpers_.serve(job);
}

void Connection::serve_dry_run() {
  std::error_code ignored;
  if (std::filesystem::exists(path_, ignored)) access_ = Access::Read;
}

sqlite3* Connection::handle() {
  if (!handle_) {
    try {
      is_writing() ? start_writing() : start_reading();
    } catch (...) {
      handle_.reset();
      new_file_.reset();
      throw;
    }
  }
  return handle_.get();
}

const std::optional<std::string>& Connection::version() {
  handle();
  return version_;
}

void Connection::start_reading() {
  // BEGIN takes no lock: the snapshot starts with the first read.
  const auto takes_snapshot = [&](int flags) {
    version_ = database_version(path_);
    open(path_, flags);
    return run(tuning() + "BEGIN; SELECT 1 FROM main.sqlite_schema LIMIT 1");
  };
  if (!takes_snapshot(SQLITE_OPEN_READONLY)) {
    // A writer was killed. Only a connection that may write can put back what its journal holds.
    if (sqlite3_extended_errcode(handle_.get()) != SQLITE_READONLY_ROLLBACK) fail();
    if (!takes_snapshot(SQLITE_OPEN_READWRITE) || !takes_snapshot(SQLITE_OPEN_READONLY)) fail();
  }
  if (version_ != database_version(path_)) version_.reset();
}

void Connection::start_writing() {
  new_file_ = NewDatabaseFile::claim(source_, path_, {lock_timeout_, job_stop_});
  new_file_ ? open(new_file_->draft(), SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE) : open(path_, SQLITE_OPEN_READWRITE);
  // Foreign keys wait for the commit, since a replaced table is empty in between.
  if (!run(tuning() + "BEGIN IMMEDIATE; PRAGMA defer_foreign_keys = true")) fail();
}

void Connection::open(const std::filesystem::path& given, int flags) {
  handle_.reset();
  // An absolute path is never taken for a URI or for ":memory:".
  std::error_code error;
  const auto path = std::filesystem::absolute(given, error);
  const auto status = std::filesystem::status(path, error);
  if (status.type() == std::filesystem::file_type::not_found && !new_file_) {
    fail_with("the file does not exist", "Check the path; only CREATE TABLE makes a database.");
  }
  if (!error && !is_regular_file(status)) fail_with("this is not a file", "Give the path of the database file.");

  sqlite3* handle = nullptr;
  const int opened = sqlite3_open_v2(path.c_str(), &handle, flags | SQLITE_OPEN_NOMUTEX, nullptr);
  handle_.reset(handle);
  if (opened != SQLITE_OK) fail();

  // Unlike sqlite3_interrupt(), polling cannot hit the statement after the one that was meant.
  const auto must_end = [](void* self) -> int {
    auto* connection = static_cast<Connection*>(self);
    if (connection->steps_left_) {
      *connection->steps_left_ -= kStepsBetweenChecks;
      if (*connection->steps_left_ < 0) return 1;
    }
    return connection->is_stopped() || connection->is_overdue() || connection->gave_up_on_lock_ ? 1 : 0;
  };
  const auto try_again = [](void* self, int attempts) -> int {
    auto* connection = static_cast<Connection*>(self);
    if (connection->wait_for_lock(attempts)) return 1;
    connection->gave_up_on_lock_ = true;
    return 0;
  };
  sqlite3_progress_handler(handle, kStepsBetweenChecks, must_end, this);
  sqlite3_busy_handler(handle, try_again, this);
  register_functions(handle, helpers_);
}

std::string Connection::tuning() const {
  return fmt::format(
      "PRAGMA mmap_size = {0}; PRAGMA cache_size = -{1}; PRAGMA temp.cache_size = -{1}; PRAGMA threads = {2}; "
      "PRAGMA analysis_limit = {3}; PRAGMA foreign_keys = {4}; ",
      kMappedBytes, kCacheKibibytes, std::max<int64_t>(threads_ - 1, 0), kAnalyzedRows, checks_foreign_keys_);
}

bool Connection::run(const std::string& statements) {
  statement_stop_ = {};
  started_ = Clock::now();
  gave_up_on_lock_ = false;
  return sqlite3_exec(handle_.get(), statements.c_str(), nullptr, nullptr, nullptr) == SQLITE_OK;
}

void Connection::write_or_undo(const std::function<void()>& write) {
  execute("SAVEPOINT dalang_write");
  try {
    write();
  } catch (...) {
    if (!run("ROLLBACK TO dalang_write; RELEASE dalang_write")) run("ROLLBACK");
    throw;
  }
  execute("RELEASE dalang_write");
  has_written_ = true;
}

void Connection::verify(const std::stop_token& stop) {
  if (!has_written_) return;
  job_stop_ = stop;
  execute("SELECT 1");  // It fails if the transaction has ended, and starts the clocks.
  int violations = 0;
  int unused = 0;
  sqlite3_db_status(handle_.get(), SQLITE_DBSTATUS_DEFERRED_FKS, &violations, &unused, 0);
  if (violations != 0) fail_on_foreign_key();
  // Writing out the changed pages takes the lock that the commit needs.
  const int status = sqlite3_db_cacheflush(handle_.get());
  if (is_stopped()) throw Cancelled();
  if ((status & 0xff) == SQLITE_BUSY) fail_on_lock();
  if (status != SQLITE_OK) fail_with(sqlite3_errstr(status), "");
}

void Connection::commit() {
  if (has_written_) {
    job_stop_ = {};
    sqlite3_progress_handler(handle_.get(), 0, nullptr, nullptr);
    if (!run("COMMIT")) fail();
  }
  handle_.reset();
  if (new_file_ && has_written_) new_file_->publish({"-journal", "-wal", "-shm"});
  new_file_.reset();
}

bool Connection::is_utf8() {
  Statement encoding = prepare("PRAGMA encoding");
  return encoding.step() && encoding.text(0) == "UTF-8";
}

Statement Connection::prepare(const std::string& sql, std::stop_token stop) {
  sqlite3* database = handle();
  statement_stop_ = std::move(stop);
  if (is_stopped()) throw Cancelled();
  if (sqlite3_get_autocommit(database) != 0)
    fail_with("an earlier failure ended the transaction", "Run the job again.");
  started_ = Clock::now();
  gave_up_on_lock_ = false;
  helpers_.failure = nullptr;
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v2(database, sql.c_str(), -1, &statement, nullptr) != SQLITE_OK) fail();
  return {*this, statement};
}

bool Connection::accepts(const std::string& sql) {
  sqlite3_stmt* statement = nullptr;
  const int status = sqlite3_prepare_v2(handle(), sql.c_str(), -1, &statement, nullptr);
  sqlite3_finalize(statement);
  return status == SQLITE_OK;
}

int64_t Connection::execute(const std::string& sql, std::stop_token stop) {
  Statement statement = prepare(sql, std::move(stop));
  while (statement.step()) {
  }
  return sqlite3_changes64(handle_.get());
}

int64_t Connection::integer(const std::string& sql) {
  Statement statement = prepare(sql);
  return statement.step() ? statement.integer(0) : 0;
}

std::optional<int64_t> Connection::integer_within(const std::string& sql, int64_t steps) {
  const Statement statement = prepare(sql);
  steps_left_ = steps;
  const int status = sqlite3_step(statement.handle());
  const bool is_spent = std::exchange(steps_left_, std::nullopt) < 0;
  if (status == SQLITE_INTERRUPT && is_spent) return std::nullopt;
  if (status != SQLITE_ROW && status != SQLITE_DONE) fail();
  return status == SQLITE_ROW ? statement.integer(0) : 0;
}

bool Connection::is_overdue() const {
  return statement_timeout_.count() != 0 && Clock::now() - started_ > statement_timeout_;
}

bool Connection::wait_for_lock(int attempts) {
  if (attempts == 0) locked_since_ = Clock::now();
  if (is_stopped() || is_overdue()) return false;
  if (lock_timeout_.count() != 0 && Clock::now() - locked_since_ >= lock_timeout_) return false;
  std::this_thread::sleep_for(kLockPoll);
  return true;
}

void Connection::fail() {
  const int code = sqlite3_extended_errcode(handle_.get());
  const std::string message = sqlite3_errmsg(handle_.get());
  if (is_stopped()) throw Cancelled();
  if (code == SQLITE_ERROR && helpers_.failure) std::rethrow_exception(std::exchange(helpers_.failure, nullptr));
  if (gave_up_on_lock_ || (code & 0xff) == SQLITE_BUSY) fail_on_lock();
  if (is_writing()) fail_if_writing(code, message);
  switch (code & 0xff) {
    case SQLITE_NOMEM:
      throw std::bad_alloc();
    case SQLITE_INTERRUPT:
      fail_with(fmt::format("a statement ran for more than {} ms", statement_timeout_.count()),
                fmt::format("Raise sources.{}.statement_timeout.", source_));
    case SQLITE_NOTADB:
      fail_with("the file is not a SQLite database, or is encrypted", "Check the path.");
    case SQLITE_CORRUPT:
      fail_with("the file is corrupt", "Restore it from a backup, or save what is left with sqlite3's .recover.");
    case SQLITE_CANTOPEN:
    case SQLITE_PERM:
      fail_with(message, "Check that you may read the file and, in WAL mode, write to its folder.");
    case SQLITE_READONLY:
      fail_with("the file cannot be read without a write to it or its folder",
                "Open it once with sqlite3 to finish an interrupted transaction; in WAL mode, allow writes to its "
                "folder.");
    case SQLITE_FULL:
      fail_with("there is no space left for temporary data", "Point SQLITE_TMPDIR at a larger disk.");
    default:
      if (names_a_limit(message)) {
        throw Declined(source_, feature_past_limits_, "the query is too big for SQLite: " + message);
      }
      fail_with(message, "");
  }
}

void Connection::fail_if_writing(int code, const std::string& message) const {
  switch (code & 0xff) {
    case SQLITE_CONSTRAINT:
    case SQLITE_MISMATCH:
    case SQLITE_TOOBIG:
      throw DataError(explained(message, ""));
    case SQLITE_CANTOPEN:
    case SQLITE_PERM:
    case SQLITE_READONLY:
      fail_with(message, "Check that you may write to the file and its folder.");
    case SQLITE_FULL:
      fail_with(message, "Free some space beside the file, or point SQLITE_TMPDIR at a larger disk.");
    case SQLITE_ERROR:
      if (!message.starts_with("foreign key mismatch")) return;
      fail_with(message,
                fmt::format("Give the parent table a unique key, or turn sources.{}.foreign_keys off.", source_));
    default:
      return;
  }
}

void Connection::fail_on_foreign_key() {
  Statement row = prepare(
      "SELECT bad.\"table\", bad.parent, (SELECT group_concat(\"from\", ', ') FROM "
      "pragma_foreign_key_list(bad.\"table\") "
      "WHERE id = bad.fkid) FROM pragma_foreign_key_check AS bad");
  std::string problem = "FOREIGN KEY constraint failed";
  if (row.step())
    problem += fmt::format(": {} ({}) refers to a row that {} lacks", row.text(0), row.text(2), row.text(1));
  throw DataError(explained(problem, ""));
}

void Connection::fail_on_lock() const {
  throw TransientError(explained(
      is_writing() ? "the database is locked by another connection" : "the database is locked by a writer",
      fmt::format("Try again later, raise sources.{}.{}_timeout, or set PRAGMA journal_mode = WAL in the file so that "
                  "readers and a writer do not block each other.",
                  source_, is_overdue() ? "statement" : "lock")));
}

std::string Connection::explained(std::string_view problem, std::string_view fix) const {
  return fmt::format("source {} ({}): {}.{}{}", source_, printable(path_), printable(problem), fix.empty() ? "" : " ",
                     fix);
}

void Connection::fail_with(std::string_view problem, std::string_view fix) const {
  throw SourceError(explained(problem, fix));
}

}  // namespace dalang::sqlite
