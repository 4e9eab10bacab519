#include "pool.h"

#include <fmt/format.h>

#include <algorithm>
#include <future>

#include "dalang/error.h"
#include "dalang/text.h"
#include "errors.h"

namespace dalang::postgres {
namespace {

constexpr int kOldestVersion = 120'000;
constexpr std::chrono::seconds kCleanUpTime{2};

/// The system's schema comes first unless the search path names it. Then no function, operator or type of a user's
/// stands in for the one that our SQL means, and the functions behind views still find their tables.
constexpr auto kSystemSchemaFirst =
    "SELECT pg_catalog.set_config('search_path', pg_catalog.ltrim(pg_catalog.regexp_replace("
    "pg_catalog.textcat(',', pg_catalog.current_setting('search_path')), ', *\"?pg_catalog\"? *(?=,|$)', '', 'gi'), "
    "', '), true);";

/// All settings are local to the transaction, so that nothing stays behind in a connection pooler's session.
std::string settings_sql(const Source& source) {
  std::string sql =
      "SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO, YMD'; SET LOCAL IntervalStyle = 'postgres';"
      "SET LOCAL standard_conforming_strings = on; SET LOCAL transform_null_equals = off;"
      "SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = 'hex'; SET LOCAL array_nulls = on;"
      "SET LOCAL quote_all_identifiers = off;";
  // Without a limit of ours, the one that the server's owner has set stays.
  const auto limit = [&](std::string_view name, std::chrono::milliseconds time) {
    if (time.count() > 0) sql += fmt::format("SET LOCAL {} = {};", name, std::min<int64_t>(time.count(), INT32_MAX));
  };
  limit("statement_timeout", source.statement_timeout);
  limit("lock_timeout", source.lock_timeout);
  return sql + kSystemSchemaFirst + kSetSavepoint;
}

std::string setup_sql(const Source& source, std::string_view snapshot) {
  // A transaction cannot become writable later. Where it may need temporary tables, each stage makes it read-only.
  std::string sql = fmt::format("BEGIN ISOLATION LEVEL REPEATABLE READ{};", source.temp_tables ? "" : " READ ONLY");
  if (!snapshot.empty()) sql += fmt::format("SET TRANSACTION SNAPSHOT {};", quote_text(snapshot));
  return sql + settings_sql(source);
}

}  // namespace

Lease::~Lease() {
  if (!connection_) return;
  try {
    const auto patience = Patience::up_to(kCleanUpTime);
    connection_->abandon(patience);
    connection_->run("ROLLBACK TO clean", patience);
  } catch (const std::exception&) {
    connection_.reset();  // Closing it makes the server clean up.
  }
  pool_.give_back(std::move(connection_));
}

const Server& Pool::server() {
  const std::lock_guard lock(connecting_);
  if (server_) return *server_;
  auto connection = std::make_unique<Connection>(source_, setup_sql(source_, ""));
  Server server = connection->describe();
  if (server.version < kOldestVersion) {
    throw SourceError(
        fmt::format("source {} needs PostgreSQL {} or later.", quote_name(source_.name), kOldestVersion / 10'000));
  }
  const auto facts = connection->run(
      "SELECT current_setting('transaction_read_only'), has_database_privilege(current_database()::text, 'TEMP'::text)",
      {source_.stop});
  server.allows_temp_tables = facts.at(0).bytes(0, 0) == "off" && facts.at(0).flag(0, 1);
  give_back(std::move(connection));
  return server_.emplace(std::move(server));
}

std::vector<Result> Pool::run(const std::string& sql) { return for_stage(source_.stop)->run(sql, {source_.stop}); }

size_t Pool::prepare(size_t stages, size_t wanted) {
  server();
  wanted = std::min(wanted, source_.max_connections);
  if (wanted > idle_.size()) open_more(wanted - idle_.size());
  const std::lock_guard lock(mutex_);
  stages_to_come_ = stages;
  return std::max<size_t>(std::min(stages, idle_.size()), 1);
}

void Pool::open_more(size_t count) {
  // Only the top level of a transaction can export.
  const auto exported = run(fmt::format("{}; SELECT pg_export_snapshot(); {}", kLeaveSavepoint, kSetSavepoint));
  const std::string setup = setup_sql(source_, exported.at(0).bytes(0, 0));
  std::vector<std::future<std::unique_ptr<Connection>>> attempts(count);
  for (auto& attempt : attempts) {
    attempt = std::async(std::launch::async, [&] { return std::make_unique<Connection>(source_, setup); });
  }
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

Lease Pool::for_writes() {
  Lease lease = for_stage(source_.stop);
  lease->run("ROLLBACK; BEGIN ISOLATION LEVEL READ COMMITTED;" + settings_sql(source_), {source_.stop});
  return lease;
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
