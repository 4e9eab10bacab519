// The files that a session has been sent.
#pragma once

#include "server_session.h"

namespace dalang::spark {

/// Many threads may use it. Each name is sent once.
class Artifacts {
 public:
  explicit Artifacts(ServerSession& session) : session_(session) {}

  void add_file(const std::string& name, const std::filesystem::path& file, const std::stop_token& stop);
  void add_bytes(const std::string& name, std::string_view bytes, const std::stop_token& stop);

  bool has(const std::string& name);
  /// The server keeps them all until the session ends.
  size_t total_bytes() const { return total_bytes_; }

 private:
  using Reader = std::function<std::string(size_t offset, size_t bytes)>;

  void add(const std::string& name, size_t bytes, const Reader& read, const std::stop_token& stop);
  RpcStatus send(const std::string& name, size_t bytes, const Reader& read, const std::stop_token& stop);

  ServerSession& session_;
  std::mutex mutex_;
  std::condition_variable_any sending_ended_;
  std::set<std::string> sending_;
  std::set<std::string> sent_;
  std::atomic<size_t> total_bytes_ = 0;
};

}  // namespace dalang::spark
