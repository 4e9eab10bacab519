// A job's connections to one server. Each is in a transaction from start to end, and all share one snapshot.
#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>

#include "connection.h"
#include "kept_connections.h"

namespace dalang::postgres {

class Pool;
class PostgresTransaction;

constexpr std::chrono::seconds kCleanUpTime{2};

/// The end of a lease rolls back to a savepoint. What is done between these two statements lasts beyond it.
constexpr auto kLeaveSavepoint = "RELEASE clean";
constexpr auto kSetSavepoint = "SAVEPOINT clean";
constexpr auto kUndo = "ROLLBACK TO clean";

/// Otherwise the statement of a job that was killed runs to its end, and keeps its locks so long. The setting came with
/// version 14, and some systems refuse it.
constexpr auto kWatchClient =
    "SELECT set_config('client_connection_check_interval', '1s', true) "
    "WHERE current_setting('client_connection_check_interval', true) = '0' AND strpos(version(), 'linux') > 0";

/// `opening`, which begins a transaction, and then the settings on which the meaning of our SQL depends.
Statements set_up_transaction(Statements opening, const Source& source);

/// The use of a connection. Its end cancels what still runs there and undoes all that was done: temporary tables,
/// settings and locks. It does not wait for that, and leaves it to the next statement if one is to come.
class Lease {
 public:
  Lease(Pool& pool, std::unique_ptr<Connection> connection) : pool_(pool), connection_(std::move(connection)) {}
  Lease(Lease&&) = default;
  ~Lease();

  Connection& operator*() const { return *connection_; }
  Connection* operator->() const { return connection_.get(); }

 private:
  Pool& pool_;
  std::unique_ptr<Connection> connection_;
};

/// Connects on first use. Many threads may take leases.
class Pool {
 public:
  /// With `kept`, it takes connections from there first, and leaves its own there in the end.
  /// With a `transaction`, it has just the one connection of that.
  explicit Pool(const Source& source, KeptConnections* kept = nullptr, PostgresTransaction* transaction = nullptr)
      : source_(source), kept_(kept), transaction_(transaction) {}
  ~Pool();
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  const Server& server();

  // These three run statements that plan the job, in one round trip, while no stage runs.
  std::vector<Result> run(const std::string& sql);
  /// As the first call, it shares the round trip that sets the connection up. Then `write` sees only what
  /// Connection::describe() knows, and may be called again.
  std::vector<Result> ask(const std::function<Statements(const Server&)>& write);
  /// Statements that the job can do without.
  struct Attempt {
    Statements statements;
    std::chrono::milliseconds limit;  ///< For each.
  };
  /// Runs them read-only. One that fails gives no results, and does not affect the others.
  std::vector<std::vector<Result>> attempt(const std::vector<Attempt>& attempts);

  /// Opens up to `wanted` connections for so many stages, and gives how many of those may run at once.
  size_t prepare(size_t stages, size_t wanted);
  /// A stage's own connection. While no more stages run than prepare() allowed, there is one.
  Lease for_stage(const std::stop_token& stop);
  /// The same for one run of a loop's body: `last` if that is free. Other stages avoid the connection from then on.
  Lease for_loop_body(const std::stop_token& stop, const Connection* last);
  /// Calls `clean_up` for each connection that a loop's body has used, while no stage runs. It does not throw.
  void end_loops(const std::function<void(Connection&, const Patience&)>& clean_up);
  /// One more for a running stage, if no other stage can come to need it. It could wait for that one's consumer.
  std::optional<Lease> spare();
  /// How many more connections the source allows the job, after prepare().
  size_t unopened();

  /// Null unless the session has one.
  PostgresTransaction* transaction() const { return transaction_; }

  // These need a transaction.

  bool has_one_snapshot() const;
  /// While no stage runs: runs LOCK statements. All later reads see what was committed before the locks were granted.
  /// Until the first write, each call must repeat those of earlier ones.
  void lock(const Statements& locks);
  /// While no stage runs.
  Lease for_write();
  /// Makes what was done during a lease outlast it, and a part of the transaction.
  void keep_writes(Connection& connection, const Patience& patience);

 private:
  friend class Lease;

  using Idle = std::vector<std::unique_ptr<Connection>>;

  /// Sets up the first connection, and sends it a batch that is still to be received.
  Lease start(const std::function<Statements(const Server&)>& write);
  Lease resume(const std::function<Statements(const Server&)>& write);
  std::unique_ptr<Connection> take_kept();
  void keep(std::unique_ptr<Connection> connection);
  Lease for_planning();
  void end_lease(std::unique_ptr<Connection> connection);
  void wait_for_idle(std::unique_lock<std::mutex>& lock, const std::stop_token& stop);
  /// An idle connection that a loop has used, or one that none has, or else any.
  Idle::iterator find_idle(bool used_by_loops);
  Lease take(Idle::iterator connection);
  void give_back(std::unique_ptr<Connection> connection);
  void open_more(size_t count);

  const Source& source_;
  KeptConnections* kept_;
  PostgresTransaction* transaction_;
  std::mutex connecting_;
  std::optional<Server> server_;

  std::mutex mutex_;
  std::condition_variable_any returned_;
  Idle idle_;
  std::set<const Connection*> used_by_loops_;
  size_t stages_to_come_ = 0;  ///< A loop's body is always among them.
  size_t opened_ = 0;
  bool is_planning_ = true;
  bool lost_one_ = false;
};

}  // namespace dalang::postgres
