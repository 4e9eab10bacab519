// A job's connection to one file, and its statements.
#pragma once

#include <sqlite3.h>

#include <chrono>
#include <memory>

#include "dalang/platform/database_file.h"
#include "dalang/platform/plugin.h"
#include "functions/helper_state.h"

namespace dalang::sqlite {

class Connection;

/// A prepared statement. It must not outlive its connection.
class Statement {
 public:
  Statement(Connection& connection, sqlite3_stmt* handle) : connection_(&connection), handle_(handle) {}

  /// Moves to the next row, if there is one. Throws on failure.
  bool step();
  /// Makes the statement ready to run again.
  void reset() { sqlite3_reset(handle()); }

  sqlite3_stmt* handle() const { return handle_.get(); }
  /// Valid until the next step.
  sqlite3_value* value(int column) const { return sqlite3_column_value(handle(), column); }
  int64_t integer(int column) const { return sqlite3_column_int64(handle(), column); }
  /// Empty for NULL.
  std::string text(int column) const;

 private:
  struct Finalize {
    void operator()(sqlite3_stmt* handle) const { sqlite3_finalize(handle); }
  };
  Connection* connection_;
  std::unique_ptr<sqlite3_stmt, Finalize> handle_;
};

/// Opens the file on first use, and holds one transaction from then on, so that all its users see one snapshot. One
/// thread uses it at a time, and one statement runs at a time.
class Connection {
 public:
  using Clock = std::chrono::steady_clock;

  /// Write keeps other writers out from its first use, and takes a missing file for an empty one.
  enum class Access : uint8_t { Read, Write };

  Connection(std::string source, std::string path, const JobEnvironment& job, EmbeddedDatabase& embedded,
             Access access = Access::Read);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  /// Takes the settings and the token of the job that uses it from now on.
  void serve(const JobEnvironment& job);

  /// Before its first use: makes it a reader, unless the file is missing, which only a writer takes for an empty one.
  void serve_dry_run();

  /// The attached name.
  const std::string& source() const { return source_; }
  bool is_writing() const { return access_ == Access::Write; }
  sqlite3* handle();
  bool is_utf8();
  /// The database_version() that the snapshot shows, if that is known.
  const std::optional<std::string>& version();
  HelperState& helpers() { return helpers_; }

  /// Starts the clock of `statement_timeout`. `stop` ends the statement early, as the job's own token always does.
  /// SQLite answers an interrupted write by ending the transaction.
  Statement prepare(const std::string& sql, std::stop_token stop = {});
  /// Whether SQLite understands `sql`.
  bool accepts(const std::string& sql);
  /// Gives the number of rows that it changed, if it is an INSERT, UPDATE or DELETE.
  int64_t execute(const std::string& sql, std::stop_token stop = {});
  /// The first value of a query's first row.
  int64_t integer(const std::string& sql);
  /// The same, or nothing if that takes more than about `steps` of SQLite's instructions.
  std::optional<int64_t> integer_within(const std::string& sql, int64_t steps);
  /// Keeps time that was spent waiting for others from counting against the running statement.
  void excuse(Clock::duration waited) { started_ += waited; }

  /// Runs the statements of one write. If that throws, the transaction is as it was before, or else has ended.
  void write_or_undo(const std::function<void()>& write);
  /// Checks the foreign keys, and waits for the readers that would hold up the commit.
  void verify(const std::stop_token& stop);
  /// It is of no more use afterwards.
  void commit();

  /// Throws the error that explains the last call's failure.
  [[noreturn]] void fail();

 private:
  friend class Statement;

  struct Close {
    void operator()(sqlite3* handle) const { sqlite3_close_v2(handle); }
  };

  void start_reading();
  void start_writing();
  void open(const std::filesystem::path& path, int flags);
  /// False if SQLite fails.
  bool run(const std::string& statements);
  std::string tuning() const;
  [[noreturn]] void fail_on_foreign_key();
  [[noreturn]] void fail_on_lock() const;
  void fail_if_writing(int code, const std::string& message) const;
  bool is_stopped() const { return job_stop_.stop_requested() || statement_stop_.stop_requested(); }
  bool is_overdue() const;
  bool wait_for_lock(int attempts);
  std::string explained(std::string_view problem, std::string_view fix) const;
  [[noreturn]] void fail_with(std::string_view problem, std::string_view fix) const;

  std::string source_;
  std::string path_;
  Access access_;
  const char* feature_past_limits_ = nullptr;
  std::chrono::milliseconds lock_timeout_{};
  std::chrono::milliseconds statement_timeout_{};
  int64_t threads_;
  bool checks_foreign_keys_;
  std::stop_token job_stop_;
  std::stop_token statement_stop_;
  Clock::time_point started_;
  Clock::time_point locked_since_;
  /// SQLite passes over a lock that keeps it from emptying its cache, and would grow and wait again without end.
  bool gave_up_on_lock_ = false;
  bool has_written_ = false;
  std::optional<int64_t> steps_left_;
  std::optional<std::string> version_;
  HelperState helpers_;
  std::unique_ptr<NewDatabaseFile> new_file_;
  std::unique_ptr<sqlite3, Close> handle_;
};

/// The feature that is declined when a query exceeds one of SQLite's limits. Without it SQLite only scans.
inline constexpr const char* kWholeFragments = "whole fragments";
/// The one that is declined when even a scan exceeds a limit.
inline constexpr const char* kScanFilters = "filters of scans";

}  // namespace dalang::sqlite
