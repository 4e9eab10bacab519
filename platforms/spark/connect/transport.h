// Calls over gRPC, as bytes. No other file of ours includes gRPC's headers, which are slow to compile.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>

#include "../client_options.h"

namespace dalang::spark {

struct RpcStatus {
  enum class Code : uint8_t {
    Ok,
    Dropped,  ///< There is no connection, or it broke.
    Silent,   ///< The server does not answer.
    Unauthenticated,
    Unimplemented,
    TooLarge,
    Failed,
  };
  Code code = Code::Ok;
  std::string message{};
  std::string details{};  ///< An ErrorStatus.

  bool ok() const { return code == Code::Ok; }
  bool is_lost() const { return code == Code::Dropped || code == Code::Silent; }
};

/// One call, of any shape. Destroying it hangs up. Its waits throw Cancelled.
class Rpc {
 public:
  virtual ~Rpc() = default;
  /// These two give false once the call has ended.
  virtual bool write(const std::string& message, bool is_last) = 0;
  virtual bool read(std::string& message) = 0;
  virtual RpcStatus finish() = 0;
};

/// Many threads may use it.
class Transport {
 public:
  /// Throws UsageError if the authorities' file cannot be read, and in a fork of a process that has used gRPC.
  explicit Transport(const ClientOptions& options);
  ~Transport();

  /// Starts a method of Spark's service. Without a `limit`, the call lasts for as long as the server is there.
  /// The call after one that was lost gets a new connection.
  std::unique_ptr<Rpc> start(std::string_view method, const std::stop_token& stop,
                             std::chrono::milliseconds limit = {});

 private:
  struct Connection;
  class Call;

  std::shared_ptr<Connection> connection();
  bool answers(const std::shared_ptr<Connection>& connection, const std::stop_token& stop);

  const ServerAddress address_;
  const std::chrono::milliseconds connect_timeout_;
  std::string authorities_;
  std::mutex mutex_;
  std::shared_ptr<Connection> connection_;
};

/// Whether this is a fork of the process that loaded gRPC, whose threads stayed behind.
bool is_in_fork();

}  // namespace dalang::spark
