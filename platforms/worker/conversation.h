// The host's side of the protocol with one process.
#pragma once

#include "child_process.h"
#include "dalang/worker/wire.h"

namespace dalang::worker {

/// The settings `worker.*`. 0 is no limit.
struct WorkerTimes {
  std::chrono::milliseconds start{};
  std::chrono::milliseconds silence{};
  std::chrono::milliseconds idle{};
};

/// A chain that a process has open.
struct OpenedChain {
  int64_t number = 0;
  std::weak_ptr<const void> user;    ///< Once that has gone, the chain is closed.
  std::vector<uint64_t> broadcasts;  ///< The version that it has of each.
};

/// One thread uses it at a time.
class Conversation {
 public:
  using TakeRows = std::function<void(const SharedBytes&)>;

  Conversation(const Program& program, size_t pipe_bytes);

  /// Waits for `hello`, unless that has come. After Cancelled it may be called again. Throws Error.
  void greet(const WorkerTimes& times, const std::stop_token& stop);
  /// Gives the `done`. `calls` are the functions that the request is about. Throws as Chain's members do, and lets
  /// pass what `take_rows` throws. Without that, rows are a fault.
  WireMessage ask(const WireMessage& request, const std::vector<Call>& calls, const WorkerTimes& times,
                  const std::stop_token& stop, const TakeRows& take_rows = {});
  /// Throws the Error for a reply that breaks the protocol.
  [[noreturn]] void reject(const std::string& problem);

  /// Null if it has none for that user.
  OpenedChain* chain_of(const std::shared_ptr<const void>& user);
  OpenedChain& add_chain(const std::shared_ptr<const void>& user);
  bool has_unused_chains() const;
  void close_unused_chains() noexcept;

  bool greeted() const { return greeted_; }
  /// Whether it can take another request.
  bool is_sound() const { return sound_; }
  ChildProcess& process() { return process_; }
  /// As in `the worker "go"`.
  const std::string& title() const { return title_; }
  /// Workers of several names may share a process.
  void rename(const std::string& name);

 private:
  class Patience;

  WireMessage last_reply(Patience& patience, const TakeRows& take_rows);
  std::string ending() const;

  ChildProcess process_;
  Wire wire_;
  std::string title_;
  bool greeted_ = false;
  bool sound_ = true;
  int64_t last_chain_ = 0;
  std::vector<std::unique_ptr<OpenedChain>> chains_;
};

}  // namespace dalang::worker
