// A session's identity, and calls in its name that survive a dropped connection.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <thread>

#include "connect.pb.h"
#include "errors.h"

namespace dalang::spark {

/// How long a call may take that only tidies up, so that a dead server does not hold up an exit or a cancel.
constexpr std::chrono::milliseconds kTidyingTime = std::chrono::seconds(3);

std::string random_uuid();

/// Many threads may use it. Its destructor ends the session on the server.
class ServerSession {
 public:
  explicit ServerSession(ClientOptions options);
  ~ServerSession();

  const ClientOptions& options() const { return options_; }
  Transport& transport() { return transport_; }
  Secrets& secrets() { return secrets_; }

  /// Makes the session on the server, with its settings. A server that is away fails this at once.
  void open(const std::stop_token& stop);
  /// Whether the server still has the session.
  bool is_alive(const std::stop_token& stop);

  template <class Request>
  Request request() const {
    Request request;
    request.set_session(id_);
    request.mutable_user()->set_id(options_.address.user_id);
    request.set_client(options_.address.user_agent);
    if constexpr (requires { request.server_session(); }) {
      if (!server_id_.empty()) request.set_server_session(server_id_);
    }
    return request;
  }

  using Message = google::protobuf::MessageLite;
  /// One try of a call with one answer. `response` may be null.
  RpcStatus try_call(std::string_view method, const Message& request, Message* response, const std::stop_token& stop,
                     std::chrono::milliseconds limit = {});
  /// Tries again while the connection is lost, so the call must be one that can be repeated. Throws if it fails.
  void call(std::string_view method, const Message& request, Message* response, const std::stop_token& stop);
  void keep_trying(const std::function<RpcStatus()>& attempt, const std::stop_token& stop);

  /// Paces the tries while a connection is lost.
  class Outage {
   public:
    explicit Outage(ServerSession& session) : session_(session) {}
    /// Waits before the next try. Throws TransientError once spark.reconnect_timeout has passed.
    void endure(const RpcStatus& status, const std::stop_token& stop);
    void end() { since_.reset(); }

   private:
    ServerSession& session_;
    std::optional<std::chrono::steady_clock::time_point> since_;
  };

  /// Throws the error that a failed call stands for.
  [[noreturn]] void fail(const RpcStatus& status, const std::stop_token& stop);
  /// Runs `chore` on another thread, unless the session ends first. Its errors are dropped.
  void later(std::function<void(const std::stop_token&)> chore);

 private:
  using Clock = std::chrono::steady_clock;

  void do_chores(const std::stop_token& stop);

  const ClientOptions options_;
  const std::string id_ = random_uuid();
  std::string server_id_;  ///< Set by open(), before any other thread reads it.
  bool may_exist_ = false;
  Secrets secrets_;
  Transport transport_;

  std::mutex mutex_;
  std::condition_variable_any has_chores_;
  std::deque<std::function<void(const std::stop_token&)>> chores_;
  std::jthread janitor_;
};

/// Spark's class of the error that a call ended with, or nothing.
std::string error_class_of(const RpcStatus& status);
void add_pairs(const std::map<std::string, std::string>& pairs, google::protobuf::RepeatedPtrField<wire::Pair>& to);
/// Throws Cancelled.
void pause(std::chrono::milliseconds time, const std::stop_token& stop);

}  // namespace dalang::spark
