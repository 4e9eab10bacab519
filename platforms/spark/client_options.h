// What a Client is made from. The module in connect/ shares this with the platform.
#pragma once

#include <chrono>
#include <map>
#include <string>

#include "client.h"

namespace dalang::spark {

struct ServerAddress {
  std::string host;  ///< An IPv6 address is in brackets.
  int port = 0;
  bool is_loopback = false;
  bool tls = false;
  std::string token;
  std::string user_id;
  std::string user_agent;
  std::map<std::string, std::string> headers;

  bool operator==(const ServerAddress&) const = default;
  /// All of it that may be shown.
  std::string text() const { return host + ":" + std::to_string(port); }
};

struct ClientOptions {
  ServerAddress address;
  std::string ca_file;  ///< If empty, the system's authorities are trusted.
  std::chrono::milliseconds connect_timeout{};
  std::chrono::milliseconds reconnect_timeout{};
  int replicas = 1;                             ///< Of each checkpoint.
  std::map<std::string, std::string> settings;  ///< The session starts with these.

  bool operator==(const ClientOptions&) const = default;
};

/// The type of the module's entry.
using ClientMaker = void (*)(const ClientOptions& options, std::shared_ptr<Client>& made);

}  // namespace dalang::spark
