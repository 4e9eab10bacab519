#pragma once

#include "connection.h"
#include "dalang/platform/writes.h"
#include "kept_connections.h"

namespace dalang::postgres {

class StagingTable;

/// One transaction on the server. Up to its first write it is just that of a session's Pool. From then on it keeps the
/// connection between sessions, each of which borrows it.
class PostgresTransaction final : public Transaction {
 public:
  struct Loan {
    std::unique_ptr<Connection> connection;  ///< Null if it was lost.
    Server server;
  };

  PostgresTransaction(Source source, std::shared_ptr<KeptConnections> kept)
      : source_(std::move(source)), kept_(std::move(kept)) {}
  ~PostgresTransaction() override;
  PostgresTransaction(const PostgresTransaction&) = delete;
  PostgresTransaction& operator=(const PostgresTransaction&) = delete;

  void serve_one_job() override { has_one_snapshot_ = true; }
  void serve_dry_run() override { is_dry_ = true; }
  void verify(const std::stop_token& stop) override;
  void commit() override;

  /// A table must be locked before the snapshot that it is read in, and later jobs may write tables that are not known
  /// yet. So unless there is just one job, each statement has a snapshot of its own.
  bool has_one_snapshot() const { return has_one_snapshot_; }
  bool is_dry() const { return is_dry_; }
  bool has_written() const { return has_written_; }
  void note_write() { has_written_ = true; }

  /// For a table that it may have a lock on, and that can thus only be dropped after its end.
  void drop_afterwards(std::shared_ptr<const StagingTable> table) { staging_tables_.push_back(std::move(table)); }

  /// Only once it has written. Throws TransientError if the connection was lost.
  Loan lend(const Source& borrower);
  void take_back(Loan loan);

 private:
  Connection& connection() const;

  Source source_;
  std::shared_ptr<KeptConnections> kept_;
  std::vector<std::shared_ptr<const StagingTable>> staging_tables_;
  Loan held_;
  bool has_one_snapshot_ = false;
  bool is_dry_ = false;
  bool has_written_ = false;
};

}  // namespace dalang::postgres
