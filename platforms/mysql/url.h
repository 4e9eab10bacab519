#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace dalang::mysql {

enum class TlsMode : uint8_t { Disabled, Preferred, Required, Verified };

/// What a target says.
struct ServerUrl {
  std::string user;
  std::string password;
  std::string host = "localhost";
  unsigned port = 3306;
  std::string socket;  ///< If set, it replaces the host and the port.
  std::string database;
  TlsMode tls = TlsMode::Preferred;
  std::string tls_ca;
  std::string tls_cert;
  std::string tls_key;

  /// The server and the database, without the login.
  std::string address() const;
  bool is_local() const;
};

/// Throws UsageError. No message quotes the URL, since any part of a malformed one may be a piece of the password.
ServerUrl parse_url(const std::string& source, std::string_view url);

}  // namespace dalang::mysql
