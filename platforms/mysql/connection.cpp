#include "connection.h"

#include <fmt/format.h>
#include <sys/socket.h>

#include <condition_variable>
#include <thread>

#include "dalang/platform/probes.h"
#include "errors.h"

namespace dalang::mysql {
namespace {

using namespace std::chrono_literals;

/// Tells apart the servers behind one address.
constexpr auto kIdentity = "CONCAT_WS(' ', @@hostname, @@port, @@server_id, @@datadir)";
/// A statement that is about to end is not worth a connection.
constexpr auto kTimeToEnd = 20ms;
constexpr auto kTimeBetweenKills = 100ms;
constexpr int kKills = 20;
constexpr unsigned kKillSeconds = 2;
/// The most that the server's time-outs take.
constexpr int64_t kYearSeconds = 31'536'000;
constexpr int64_t kLongestMysqlMs = 4'294'967'295;

/// That syntax is deprecated, that a statement is unsafe for the binary log, or that a range search ran out of memory.
bool is_harmless(const TextRow& warning) {
  static const std::set<std::string> kCodes = {"1287", "1592", "1681", "3170", "3719"};
  return warning.at(0) == "Note" || kCodes.contains(warning.at(1).value_or(""));
}

std::vector<TextRow> rows_of(MYSQL* handle) {
  const std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)> result(mysql_store_result(handle), mysql_free_result);
  std::vector<TextRow> rows;
  while (MYSQL_ROW cells = result ? mysql_fetch_row(result.get()) : nullptr) {
    const unsigned long* lengths = mysql_fetch_lengths(result.get());
    TextRow& row = rows.emplace_back(mysql_num_fields(result.get()));
    for (size_t i = 0; i < row.size(); ++i) {
      if (cells[i] != nullptr) row[i].emplace(cells[i], lengths[i]);
    }
  }
  return rows;
}

bool send(MYSQL* handle, const std::string& sql) { return mysql_real_query(handle, sql.data(), sql.size()) == 0; }

std::string session_settings(const Source& source, bool is_mariadb) {
  const int64_t lock_ms = source.lock_timeout.count();
  const int64_t lock_seconds = lock_ms == 0 ? kYearSeconds : std::min((lock_ms - 1) / 1000 + 1, kYearSeconds);
  const int64_t statement_ms = std::min<int64_t>(source.statement_timeout.count(), kLongestMysqlMs);
  // A slow consumer holds the stream up, so the server must not give up on sending.
  std::string sql = fmt::format(
      "SET NAMES utf8mb4, sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES,STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,"
      "NO_ENGINE_SUBSTITUTION', time_zone = '+00:00', autocommit = 1, completion_type = 0, sql_notes = 0, "
      "sql_auto_is_null = 0, sql_safe_updates = 0, sql_big_selects = 1, "
      "sql_select_limit = 18446744073709551615, max_sort_length = {0}, "
      "sort_buffer_size = CAST(GREATEST(@@sort_buffer_size, 4194304) AS UNSIGNED), "
      "join_buffer_size = CAST(GREATEST(@@join_buffer_size, 2097152) AS UNSIGNED), "
      "net_write_timeout = {1}, wait_timeout = {1}, "
      "lock_wait_timeout = {2}, innodb_lock_wait_timeout = {2}",
      kLongestKey + 64, kYearSeconds, lock_seconds);
  if (!is_mariadb) {
    sql += ", information_schema_stats_expiry = 0";
    return statement_ms == 0 ? sql : sql + fmt::format(", max_execution_time = {}", statement_ms);
  }
  // The cache of subqueries takes 'a' for 'A'. At this level, joins hash where there is no index.
  sql += ", optimizer_switch = 'subquery_cache=off', join_cache_level = 8";
  return statement_ms == 0 ? sql : sql + fmt::format(", max_statement_time = {}e-3", statement_ms);
}

}  // namespace

/// Ends the running statement from another connection, once that is asked for. If it cannot, it cuts the socket.
class Connection::Watch {
 public:
  Watch(const Connection& connection, const std::stop_token& stop)
      : connection_(connection),
        socket_(static_cast<int>(mysql_get_socket(connection.handle_.get()))),
        on_stop_(stop, [this] { kill(); }) {}

  void kill() {
    std::call_once(started_, [&] { killer_ = std::jthread([this](const std::stop_token& ended) { work(ended); }); });
  }

 private:
  static bool ends_within(std::chrono::milliseconds time, const std::stop_token& ended) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, ended, time, [] { return false; });
    return ended.stop_requested();
  }

  void work(const std::stop_token& ended) const {
    if (ends_within(kTimeToEnd, ended)) return;
    try {
      Source source = connection_.source_;
      source.connect_timeout = std::chrono::seconds(kKillSeconds);
      const ClientHandle other = log_in(source, ended, kKillSeconds);
      const bool is_same = !connection_.id_.empty() && send(other.get(), fmt::format("SELECT {}", kIdentity)) &&
                           rows_of(other.get()) == std::vector<TextRow>{{connection_.server_identity_}};
      // A kill that overtakes its statement is lost.
      for (int i = 0; is_same && i < kKills && send(other.get(), "KILL QUERY " + connection_.id_); ++i) {
        if (ends_within(kTimeBetweenKills, ended)) return;
      }
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): cutting the socket is the remedy
    }
    if (!ended.stop_requested()) shutdown(socket_, SHUT_RDWR);
  }

  const Connection& connection_;
  int socket_;
  std::once_flag started_;
  std::jthread killer_;  ///< It is joined before the next statement, which a late kill would hit.
  std::stop_callback<std::function<void()>> on_stop_;
};

Connection::Connection(Source source, const std::stop_token& stop)
    : source_(std::move(source)), handle_(log_in(source_, stop)) {
  start_session(stop);
}

void Connection::start_session(const std::stop_token& stop) {
  server_.is_mariadb = mariadb_connection(handle_.get()) != 0;
  server_.is_encrypted = mysql_get_ssl_cipher(handle_.get()) != nullptr;
  const double first_ms = milliseconds_of([&] { query(session_settings(source_, server_.is_mariadb), stop); });
  std::vector<TextRow> facts;
  const double second_ms = milliseconds_of([&] {
    facts = query(
        fmt::format("SELECT CONNECTION_ID(), {}, VERSION(), CURRENT_USER(), @@max_allowed_packet, @@max_error_count",
                    kIdentity),
        stop);
  });
  const auto is_number = [](const std::optional<std::string>& text) {
    return text && !text->empty() && text->size() < 19 && text->find_first_not_of("0123456789") == std::string::npos;
  };
  if (facts.size() != 1 || facts[0].size() != 6 || !is_number(facts[0][0]) || !is_number(facts[0][4])) {
    throw_connect_error(source_, 0, "it does not answer as MySQL or MariaDB does");
  }
  // Warnings must be kept to be seen. On MySQL, setting this takes a privilege.
  if (facts[0][5] == "0") query("SET max_error_count = 64", stop);
  id_ = *facts[0][0];
  server_identity_ = facts[0][1].value_or("");
  server_.version = facts[0][2].value_or("").substr(0, facts[0][2].value_or("").find('-'));
  server_.user = facts[0][3].value_or("");
  server_.max_statement_bytes = std::stoul(*facts[0][4]);
  server_.round_trip_ms = std::min(first_ms, second_ms);
}

std::vector<TextRow> Connection::run(const std::string& sql, const std::stop_token& stop) {
  if (stop.stop_requested()) throw Cancelled();
  MYSQL* handle = handle_.get();
  const Watch watch(*this, stop);
  std::vector<TextRow> rows = send(handle, sql) ? rows_of(handle) : std::vector<TextRow>();
  if (mysql_errno(handle) == 0) return rows;
  if (stop.stop_requested()) throw Cancelled();
  throw_statement_error(source_, mysql_errno(handle), mysql_sqlstate(handle), mysql_error(handle));
}

void Connection::reject_warnings(const std::stop_token& stop) {
  for (const TextRow& warning : run("SHOW WARNINGS", stop)) {
    if (!is_harmless(warning)) throw StatementError(source_, 0, "22000", warning.at(2).value_or(""));
  }
}

std::vector<TextRow> Connection::query(const std::string& sql, const std::stop_token& stop) {
  const std::scoped_lock lock(mutex_);
  return run(sql, stop);
}

int64_t Connection::execute(const std::string& sql, const std::stop_token& stop) {
  const std::scoped_lock lock(mutex_);
  run(sql, stop);
  const auto changed = static_cast<int64_t>(mysql_affected_rows(handle_.get()));
  if (mysql_warning_count(handle_.get()) > 0) reject_warnings(stop);
  return changed;
}

void Connection::stream(const std::string& sql, const std::stop_token& stop,
                        const std::function<void(MYSQL_STMT*)>& read) {
  const std::scoped_lock lock(mutex_);
  if (stop.stop_requested()) throw Cancelled();
  // The server would close the connection.
  if (sql.size() + 1 >= server_.max_statement_bytes) {
    throw StatementError(source_, 0, "HY000", "a query is longer than the server's max_allowed_packet");
  }
  {
    Watch watch(*this, stop);
    // Closing it reads the rows that are left, so the watch must outlast it.
    const std::unique_ptr<MYSQL_STMT, decltype(&mysql_stmt_close)> statement(mysql_stmt_init(handle_.get()),
                                                                             mysql_stmt_close);
    if (!statement) throw std::bad_alloc();
    if (mysql_stmt_prepare(statement.get(), sql.data(), sql.size()) != 0 || mysql_stmt_execute(statement.get()) != 0) {
      fail(statement.get(), stop);
    }
    try {
      read(statement.get());
    } catch (...) {
      watch.kill();
      throw;
    }
  }
  // The library does not count the warnings of a streamed result.
  reject_warnings(stop);
}

void Connection::fail(MYSQL_STMT* statement, const std::stop_token& stop) const {
  if (stop.stop_requested()) throw Cancelled();
  MYSQL* handle = handle_.get();
  if (mysql_stmt_errno(statement) == 0) {
    throw_statement_error(source_, mysql_errno(handle), mysql_sqlstate(handle), mysql_error(handle));
  }
  throw_statement_error(source_, mysql_stmt_errno(statement), mysql_stmt_sqlstate(statement),
                        mysql_stmt_error(statement));
}

bool Connection::is_busy() { return !std::unique_lock(mutex_, std::try_to_lock).owns_lock(); }

Connection& Link::connection(const std::stop_token& stop) {
  const std::scoped_lock lock(mutex_);
  if (connection_) return *connection_;
  auto made = std::make_unique<Connection>(source_, stop);
  const bool has_snapshot = use_ != Use::ManyJobs;
  made->query(has_snapshot ? "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ"
                           : "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED",
              stop);
  // A transaction that only reads cannot create temporary tables.
  made->query(fmt::format("START TRANSACTION{}{}", has_snapshot ? " WITH CONSISTENT SNAPSHOT" : "",
                          use_ == Use::Reads && !source_.temp_tables ? ", READ ONLY" : ""),
              stop);
  connection_ = std::move(made);
  return *connection_;
}

Connection* Link::existing() {
  const std::scoped_lock lock(mutex_);
  return connection_.get();
}

}  // namespace dalang::mysql
