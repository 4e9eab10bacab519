#pragma once

#include <functional>
#include <mutex>
#include <optional>

#include "client.h"

namespace dalang::mysql {

using TextRow = std::vector<std::optional<std::string>>;

/// A session on the server, with the modes that the dialect relies on. Statements of several threads take turns.
///
/// When a statement's `stop` is set, it is killed on the server and Cancelled is thrown. The transaction goes on.
/// Failures are thrown as errors.h says.
class Connection {
 public:
  Connection(Source source, const std::stop_token& stop);

  const Server& server() const { return server_; }

  /// For small results.
  std::vector<TextRow> query(const std::string& sql, const std::stop_token& stop);
  /// Gives the number of changed rows. A warning is an error, since the server only warns when it alters a value.
  int64_t execute(const std::string& sql, const std::stop_token& stop);
  /// Starts a query in the binary protocol, and has `read` fetch all its rows. A warning is an error here too.
  void stream(const std::string& sql, const std::stop_token& stop, const std::function<void(MYSQL_STMT*)>& read);
  /// For `read`: throws the error of a fetch.
  [[noreturn]] void fail(MYSQL_STMT* statement, const std::stop_token& stop) const;
  /// Whether another thread's statement is running.
  bool is_busy();

 private:
  class Watch;

  void start_session(const std::stop_token& stop);
  std::vector<TextRow> run(const std::string& sql, const std::stop_token& stop);
  void reject_warnings(const std::stop_token& stop);

  Source source_;
  ClientHandle handle_;
  std::mutex mutex_;
  Server server_;
  std::string id_;
  std::string server_identity_;
};

/// A connection that is made on first use, and starts a transaction.
class Link {
 public:
  enum class Use : uint8_t {
    Reads,     ///< One snapshot.
    OneJob,    ///< Writes too.
    ManyJobs,  ///< Each statement sees what has been committed.
  };

  Link(Source source, Use use) : source_(std::move(source)), use_(use) {}

  void set_use(Use use) { use_ = use; }
  Connection& connection(const std::stop_token& stop);
  /// Null if there is none yet.
  Connection* existing();

 private:
  Source source_;
  Use use_;
  std::mutex mutex_;
  std::unique_ptr<Connection> connection_;
};

}  // namespace dalang::mysql
