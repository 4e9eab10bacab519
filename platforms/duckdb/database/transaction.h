// DuckDB has no savepoints, and ends a transaction at any error or interrupt of a running statement. So its connection
// runs only what touches the file, and is kept from the failures that a job can get over.
#pragma once

#include <mutex>

#include "attachment.h"
#include "dalang/platform/writes.h"

namespace dalang::duck {

/// It locks the file on first use, and takes a missing one for an empty database. One thread uses it at a time.
class DatabaseTransaction final : public Transaction {
 public:
  /// Its connection, which the job's token interrupts while this lives.
  class Lease {
   public:
    explicit Lease(DatabaseTransaction& transaction);
    EmbeddedConnection* operator->() const { return &connection_; }
    EmbeddedConnection& operator*() const { return connection_; }

   private:
    EmbeddedConnection& connection_;
    std::stop_callback<std::function<void()>> follow_job_;
  };

  explicit DatabaseTransaction(DatabaseFile file) : file_(std::move(file)) {}

  /// Takes the settings and the token of the job that uses it from now on.
  void serve(const JobEnvironment& job);

  const DatabaseFile& file() const { return file_; }
  const std::string& alias();
  Lease connection() { return Lease(*this); }

  bool has_written() const { return has_written_; }
  void note_write() { has_written_ = true; }
  /// Undoes what its first write has done so far.
  void start_again();

  void serve_dry_run() override { is_dry_ = true; }
  void verify(const std::stop_token& stop) override;
  void commit() override;

 private:
  EmbeddedConnection& open();
  /// Moves what is committed from the log into the file, which is published alone.
  void empty_log();

  DatabaseFile file_;
  LockWait wait_;
  std::string wanted_zone_;
  std::string zone_;
  bool is_dry_ = false;
  bool has_written_ = false;
  std::stop_source interrupt_;
  std::unique_ptr<NewDatabaseFile> new_file_;
  std::optional<Attachment> attachment_;
  std::unique_ptr<EmbeddedConnection> connection_;  ///< Closing it undoes what is not committed.
};

/// Rows for a statement of a transaction. A reader that fails just ends, and its failure waits here.
class ShieldedInputs {
 public:
  explicit ShieldedInputs(EmbeddedDatabase& database) : database_(database) {}

  /// What names the rows after FROM. Their columns are `c0` and so on, of the carriers of these types.
  std::string add(BatchReader& rows, const std::vector<Type>& types, double estimated_rows, bool ordered);
  bool empty() const { return handles_.empty(); }

  /// If so, the statement has not seen all its rows, and what it gave is of no use.
  bool has_failed() const;
  void throw_if_failed() const;

 private:
  class Reader;

  EmbeddedDatabase& database_;
  mutable std::mutex mutex_;
  std::exception_ptr failure_;
  std::vector<std::unique_ptr<InputHandle>> handles_;
};

}  // namespace dalang::duck
