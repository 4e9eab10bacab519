#include "pool.h"

#include <fmt/format.h>

#include <algorithm>
#include <future>

#include "dalang/error.h"
#include "dalang/text.h"
#include "errors.h"
#include "planner_advice.h"
#include "transaction.h"

namespace dalang::postgres {
namespace {

constexpr int kOldestVersion = 120'000;
/// A firewall may have dropped a kept connection without a word to either end.
constexpr std::chrono::seconds kTimeToAnswerAgain{2};
constexpr int kMostPings = 5;

constexpr auto kFacts =
    "SELECT current_setting('transaction_read_only'), has_database_privilege(current_database()::text, 'TEMP'::text), "
    "current_setting('max_parallel_workers_per_gather'), current_setting('block_size'), inet_client_port()";

/// The system's schema comes first unless the search path names it. Then no function, operator or type of a user's
/// stands in for the one that our SQL means, and the functions behind views still find their tables.
constexpr auto kSystemSchemaFirst =
    "SELECT pg_catalog.set_config('search_path', pg_catalog.ltrim(pg_catalog.regexp_replace("
    "pg_catalog.textcat(',', pg_catalog.current_setting('search_path')), ', *\"?pg_catalog\"? *(?=,|$)', '', 'gi'), "
    "', '), true)";

/// Without a limit of ours, the one that the server's owner has set applies.
std::string limit_sql(std::string_view kind, std::chrono::milliseconds time) {
  if (time.count() == 0) return fmt::format("SET LOCAL {}_timeout TO DEFAULT", kind);
  return fmt::format("SET LOCAL {}_timeout = {}", kind, std::min<int64_t>(time.count(), INT32_MAX));
}

/// All settings are local to the transaction, so that nothing stays behind in a connection pooler's session.
Statements with_settings(Statements statements, const Source& source) {
  for (const std::string setting :
       {"TimeZone = 'UTC'", "DateStyle = 'ISO, YMD'", "IntervalStyle = 'postgres'", "standard_conforming_strings = on",
        "transform_null_equals = off", "extra_float_digits = 3", "bytea_output = 'hex'", "array_nulls = on",
        "quote_all_identifiers = off"}) {
    statements.push_back("SET LOCAL " + setting);
  }
  if (source.statement_timeout.count() > 0) statements.push_back(limit_sql("statement", source.statement_timeout));
  if (source.lock_timeout.count() > 0) statements.push_back(limit_sql("lock", source.lock_timeout));
  return statements;
}

Statements setup(const Source& source, std::string_view snapshot) {
  // A transaction cannot become writable later. Where it may need temporary tables, each stage makes it read-only.
  Statements begin{fmt::format("BEGIN ISOLATION LEVEL REPEATABLE READ{}", source.temp_tables ? "" : " READ ONLY")};
  if (!snapshot.empty()) begin.push_back("SET TRANSACTION SNAPSHOT " + quote_text(snapshot));
  Statements statements = set_up_transaction(std::move(begin), source);
  statements.emplace_back(kSetSavepoint);
  return statements;
}

/// The first query takes the snapshot, so the locks come before it.
Statements setup_for_writes(const Source& source, const PostgresTransaction& transaction, const Statements& locks) {
  const auto* isolation = transaction.has_one_snapshot() ? "REPEATABLE READ" : "READ COMMITTED";
  Statements statements = with_settings({fmt::format("BEGIN ISOLATION LEVEL {}", isolation)}, source);
  statements.insert(statements.end(), locks.begin(), locks.end());
  statements.insert(statements.end(), {kNoJit, kSystemSchemaFirst, kWatchClient, kSetSavepoint});
  return statements;
}

/// Sets up a job's first connection. The batch from `write` goes along, and is left to be received.
Server set_up_first(Connection& connection, const Source& source, Statements statements, const Patience& patience,
                    const std::function<Statements(const Server&)>& write) {
  if (connection.describe().version < kOldestVersion) {
    throw SourceError(
        fmt::format("source {} needs PostgreSQL {} or later.", quote_name(source.name), kOldestVersion / 10'000));
  }
  const Statements first = write(connection.describe());
  statements.emplace_back(kFacts);
  connection.send({});  // Its answer takes no work, and so times the link.
  connection.send(statements);
  connection.send(first);
  connection.receive_batch(patience);
  const Result facts = std::move(connection.receive_batch(patience).back());

  connection.link().note_client_port(static_cast<int>(facts.integer(0, 4)));
  Server server = connection.describe();
  server.allows_temp_tables = source.temp_tables && facts.bytes(0, 0) == "off" && facts.flag(0, 1);
  server.parallel_workers = static_cast<int>(facts.integer(0, 2));
  server.page_bytes = static_cast<int>(facts.integer(0, 3));
  return server;
}

void time_link_again(Connection& connection, Server& server, const Patience& patience) {
  for (int i = 0; i < kMostPings && connection.link().is_in_doubt(); ++i) {
    connection.send({});
    connection.receive_batch(patience);
  }
  const Server measured = connection.describe();
  server.is_local = measured.is_local;
  server.round_trip_ms = measured.round_trip_ms;
}

}  // namespace

Statements set_up_transaction(Statements opening, const Source& source) {
  Statements statements = with_settings(std::move(opening), source);
  statements.emplace_back(kSystemSchemaFirst);
  return statements;
}

Lease::~Lease() {
  if (connection_) pool_.end_lease(std::move(connection_));
}

Pool::~Pool() {
  if (transaction_ != nullptr && transaction_->has_written()) {
    if (server_) transaction_->take_back({idle_.empty() ? nullptr : std::move(idle_[0]), *server_});
    return;
  }
  for (auto& connection : idle_) keep(std::move(connection));
}

std::unique_ptr<Connection> Pool::take_kept() { return kept_ != nullptr ? kept_->take(source_) : nullptr; }

void Pool::keep(std::unique_ptr<Connection> connection) {
  if (kept_ != nullptr) kept_->keep(std::move(connection), source_.idle_connections, Patience::up_to(kCleanUpTime));
}

void Pool::end_lease(std::unique_ptr<Connection> connection) {
  try {
    const auto patience = Patience::up_to(kCleanUpTime);
    connection->abandon(patience);
    std::unique_lock lock(mutex_);
    const bool more_to_come = is_planning_ || stages_to_come_ > 0;
    lock.unlock();
    if (!connection->is_in_transaction()) {
      keep(std::move(connection));
    } else if (more_to_come) {
      connection->defer(kUndo);
    } else {
      connection->send_ahead(kUndo, patience);
    }
  } catch (const std::exception&) {
    connection.reset();  // Closing it makes the server clean up.
  }
  give_back(std::move(connection));
}

Lease Pool::resume(const std::function<Statements(const Server&)>& write) {
  auto [connection, server] = transaction_->lend(source_);
  server_ = std::move(server);
  Lease lease(*this, std::move(connection));
  // This job's limits may be others than the last one's.
  lease->defer(kUndo);
  lease->defer(limit_sql("statement", source_.statement_timeout));
  lease->defer(limit_sql("lock", source_.lock_timeout));
  lease->defer(kLeaveSavepoint);
  lease->defer(kSetSavepoint);
  lease->send(write(*server_));
  return lease;
}

Lease Pool::start(const std::function<Statements(const Server&)>& write) {
  if (transaction_ != nullptr && transaction_->has_written()) return resume(write);
  const Statements begin = transaction_ != nullptr ? setup_for_writes(source_, *transaction_, {}) : setup(source_, "");
  if (auto connection = take_kept()) {
    try {
      server_ = set_up_first(*connection, source_, begin, Patience::up_to(kTimeToAnswerAgain, source_.stop), write);
      return {*this, std::move(connection)};
    } catch (const SourceError&) {
      kept_->clear();  // What ended this one has likely ended the others.
    }
  }
  auto connection = std::make_unique<Connection>(source_);
  server_ = set_up_first(*connection, source_, begin, connection->patience_to_connect(), write);
  return {*this, std::move(connection)};
}

const Server& Pool::server() {
  if (const std::lock_guard lock(connecting_); server_) return *server_;
  ask([](const Server&) { return Statements{}; });
  return server();
}

Lease Pool::for_planning() {
  std::unique_lock lock(mutex_);
  wait_for_idle(lock, source_.stop);
  is_planning_ = true;
  return take(find_idle(false));
}

std::vector<Result> Pool::run(const std::string& sql) {
  server();
  return for_planning()->run(sql, {source_.stop});
}

std::vector<Result> Pool::ask(const std::function<Statements(const Server&)>& write) {
  if (const std::lock_guard lock(connecting_); !server_) {
    const Lease lease = start(write);
    auto results = lease->receive_batch({source_.stop});
    time_link_again(*lease, *server_, {source_.stop});
    return results;
  }
  const Statements statements = write(server());
  if (statements.empty()) return {};
  const Lease lease = for_planning();
  lease->send(statements);
  return lease->receive_batch({source_.stop});
}

std::vector<std::vector<Result>> Pool::attempt(const std::vector<Attempt>& attempts) {
  if (attempts.empty()) return {};
  server();
  const Lease lease = for_planning();
  for (auto [statements, limit] : attempts) {
    if (source_.statement_timeout.count() > 0) limit = std::min(limit, source_.statement_timeout);
    statements.insert(statements.begin(), {kUndo, "SET TRANSACTION READ ONLY", limit_sql("statement", limit)});
    statements.emplace_back(kUndo);  // An old server times a text of several statements by the limit before it.
    lease->send(statements);
  }
  std::vector<std::vector<Result>> results(attempts.size());
  for (auto& result : results) {
    try {
      result = lease->receive_batch({source_.stop});
    } catch (const Cancelled&) {
      throw;
    } catch (const Error&) {
      continue;  // If the cause matters to the job, its own query meets it again.
    }
  }
  return results;
}

size_t Pool::prepare(size_t stages, size_t wanted) {
  server();
  wanted = std::min(wanted, source_.max_connections);
  // No other connection would see a transaction's writes.
  if (transaction_ == nullptr && wanted > idle_.size()) open_more(wanted - idle_.size());
  const std::lock_guard lock(mutex_);
  stages_to_come_ = stages;
  is_planning_ = false;
  opened_ = idle_.size();
  return std::max<size_t>(std::min(stages, idle_.size()), 1);
}

void Pool::open_more(size_t count) {
  std::vector<std::future<std::unique_ptr<Connection>>> attempts(count);
  // The others connect while the first exports its snapshot. Should that fail, the promise breaks before the wait for
  // them.
  std::promise<Statements> joining;
  const auto join_snapshot = [this, statements = joining.get_future().share()] {
    const auto joined = [&](std::unique_ptr<Connection> connection, const Patience& patience) {
      connection->send(statements.get());
      connection->receive_batch(patience);
      return connection;
    };
    try {
      if (auto kept = take_kept()) return joined(std::move(kept), Patience::up_to(kTimeToAnswerAgain, source_.stop));
    } catch (const SourceError&) {
      kept_->clear();
    }
    auto connection = std::make_unique<Connection>(source_);
    const Patience patience = connection->patience_to_connect();
    return joined(std::move(connection), patience);
  };
  for (auto& attempt : attempts) attempt = std::async(std::launch::async, join_snapshot);
  // Only the top level of a transaction can export.
  const auto exported = run(fmt::format("{}; SELECT pg_export_snapshot(); {}", kLeaveSavepoint, kSetSavepoint));
  joining.set_value(setup(source_, exported.at(0).bytes(0, 0)));
  for (auto& attempt : attempts) {
    try {
      give_back(attempt.get());
    } catch (const Cancelled&) {
      throw;
    } catch (const Error&) {
      continue;  // The server is full, or the URL led to another one. The job makes do with fewer.
    }
  }
}

void Pool::wait_for_idle(std::unique_lock<std::mutex>& lock, const std::stop_token& stop) {
  if (!returned_.wait(lock, stop, [&] { return !idle_.empty() || lost_one_; })) throw Cancelled();
  if (idle_.empty()) throw_lost_connection(source_, "the server stopped answering");
}

Lease Pool::for_stage(const std::stop_token& stop) {
  server();
  std::unique_lock lock(mutex_);
  wait_for_idle(lock, stop);
  if (stages_to_come_ > 0) --stages_to_come_;
  return take(find_idle(false));
}

Lease Pool::for_loop_body(const std::stop_token& stop, const Connection* last) {
  std::unique_lock lock(mutex_);
  wait_for_idle(lock, stop);
  auto connection = std::ranges::find(idle_, last, &std::unique_ptr<Connection>::get);
  // A loop's stages take turns, so they can share one connection and leave the others to the rest of the job.
  if (connection == idle_.end()) connection = find_idle(true);
  used_by_loops_.insert(connection->get());
  return take(connection);
}

void Pool::end_loops(const std::function<void(Connection&, const Patience&)>& clean_up) {
  const std::lock_guard lock(mutex_);
  lost_one_ |= 0 < std::erase_if(idle_, [&](const std::unique_ptr<Connection>& connection) {
                 try {
                   if (used_by_loops_.contains(connection.get())) clean_up(*connection, Patience::up_to(kCleanUpTime));
                   return false;
                 } catch (const std::exception&) {
                   return true;  // Closing it makes the server clean up.
                 }
               });
  used_by_loops_.clear();
}

std::optional<Lease> Pool::spare() {
  const std::lock_guard lock(mutex_);
  if (idle_.size() <= stages_to_come_) return std::nullopt;
  return take(find_idle(false));
}

size_t Pool::unopened() {
  const std::lock_guard lock(mutex_);
  return source_.max_connections - std::min(opened_, source_.max_connections);
}

bool Pool::has_one_snapshot() const { return transaction_->has_one_snapshot(); }

void Pool::lock(const Statements& locks) {
  if (transaction_->is_dry()) return;
  if (!has_one_snapshot()) {
    run(fmt::format("{}; {}; {}", join(locks, "; "), kLeaveSavepoint, kSetSavepoint));
  } else if (!transaction_->has_written()) {
    run("ROLLBACK; " + join(setup_for_writes(source_, *transaction_, locks), "; "));
  } else {
    throw InternalError("a job opened a writer after its first write");
  }
}

Lease Pool::for_write() {
  server();
  return for_planning();
}

void Pool::keep_writes(Connection& connection, const Patience& patience) {
  connection.run(fmt::format("{}; {}", kLeaveSavepoint, kSetSavepoint), patience);
  transaction_->note_write();
}

Pool::Idle::iterator Pool::find_idle(bool used_by_loops) {
  // The first connection has the catalog in its caches, and stays in front while it is the only one in use.
  const auto found = std::ranges::find_if(
      idle_, [&](const auto& connection) { return used_by_loops_.contains(connection.get()) == used_by_loops; });
  return found != idle_.end() ? found : idle_.begin();
}

Lease Pool::take(Idle::iterator connection) {
  Lease lease(*this, std::move(*connection));
  idle_.erase(connection);
  return lease;
}

void Pool::give_back(std::unique_ptr<Connection> connection) {
  const std::lock_guard lock(mutex_);
  if (connection) {
    idle_.push_back(std::move(connection));
  } else {
    lost_one_ = true;
  }
  returned_.notify_all();
}

}  // namespace dalang::postgres
