#include "url.h"

#include <fmt/format.h>

#include <charconv>
#include <map>
#include <optional>

#include "dalang/error.h"
#include "dalang/percent_encoding.h"
#include "dalang/text.h"

namespace dalang::mysql {
namespace {

constexpr unsigned kLastPort = 65'535;

class UrlParser {
 public:
  explicit UrlParser(const std::string& source) : source_(source) {}

  ServerUrl parse(std::string_view rest) {
    rest.remove_prefix(rest.find("://") + 3);
    std::string_view server = rest.substr(0, rest.find_first_of("/?"));
    rest.remove_prefix(server.size());
    if (rest.find('@') != std::string_view::npos) {
      reject("has an @ after its host. In a password, write %40 for @, %2F for / and %3F for ?");
    }
    if (const size_t at = server.rfind('@'); at != std::string_view::npos) {
      const size_t colon = std::min(server.find(':'), at);
      url_.user = decoded(server.substr(0, colon));
      if (colon < at) url_.password = decoded(server.substr(colon + 1, at - colon - 1));
      server.remove_prefix(at + 1);
    }
    read_server(server);

    const std::string_view path = rest.substr(0, rest.find('?'));
    if (path.size() < 2) reject("names no database. Write mysql://USER:PASSWORD@HOST:PORT/DATABASE");
    url_.database = decoded(path.substr(1));
    for (const auto& parameter : split(rest.substr(std::min(path.size() + 1, rest.size())), '&')) read(parameter);

    url_.tls = mode_.value_or(url_.tls_ca.empty() ? TlsMode::Preferred : TlsMode::Verified);
    if (url_.tls == TlsMode::Verified && url_.tls_ca.empty()) reject("needs ssl-ca to verify the server");
    if (url_.tls != TlsMode::Verified && !url_.tls_ca.empty()) reject("has ssl-ca, which its ssl-mode would not use");
    return url_;
  }

 private:
  [[noreturn]] void reject(std::string_view problem) const {
    throw UsageError(fmt::format("the URL of source {} {}.", quote_name(source_), problem));
  }

  std::string decoded(std::string_view text) const {
    const auto plain = percent_decoded(text);
    if (!plain) reject("has a % that starts no escape. Write %25 for that character");
    if (plain->find('\0') != std::string::npos) reject("has a zero byte");
    return *plain;
  }

  void read_server(std::string_view server) {
    const size_t colon = server.find(':', server.starts_with('[') ? server.find(']') : 0);
    std::string_view host = server.substr(0, colon);
    if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
    if (!host.empty()) url_.host = decoded(host);
    // The client library would take such a text for a list of hosts, or for the name of a plugin to load.
    if (url_.host.find_first_of(",;=/") != std::string::npos) reject("must have one host");
    if (colon == std::string_view::npos) return;
    const char* end = server.data() + server.size();
    const auto [stop, error] = std::from_chars(server.data() + colon + 1, end, url_.port);
    if (stop != end || error != std::errc() || url_.port == 0 || url_.port > kLastPort) {
      reject("has a port that is no number from 1 to 65535");
    }
  }

  void read(const std::string& parameter) {
    static const std::map<std::string, std::string ServerUrl::*> kTexts = {
        {"user", &ServerUrl::user},     {"password", &ServerUrl::password}, {"socket", &ServerUrl::socket},
        {"ssl-ca", &ServerUrl::tls_ca}, {"ssl-cert", &ServerUrl::tls_cert}, {"ssl-key", &ServerUrl::tls_key}};
    static const std::map<std::string, TlsMode> kModes = {{"disabled", TlsMode::Disabled},
                                                          {"preferred", TlsMode::Preferred},
                                                          {"required", TlsMode::Required},
                                                          {"verify_ca", TlsMode::Verified},
                                                          {"verify_identity", TlsMode::Verified}};
    const size_t equals = parameter.find('=');
    const std::string name = replace_all(parameter.substr(0, equals), "_", "-");
    if (equals == std::string::npos || (name != "ssl-mode" && !kTexts.contains(name))) {
      reject("has an unknown parameter. It takes user, password, socket, ssl-mode, ssl-ca, ssl-cert and ssl-key");
    }
    const std::string value = decoded(std::string_view(parameter).substr(equals + 1));
    if (name != "ssl-mode") {
      url_.*kTexts.at(name) = value;
    } else if (const auto mode = kModes.find(to_lower(value)); mode != kModes.end()) {
      mode_ = mode->second;
    } else {
      reject("has an ssl-mode that is not disabled, preferred, required, verify_ca or verify_identity");
    }
  }

  const std::string& source_;
  ServerUrl url_;
  std::optional<TlsMode> mode_;
};

}  // namespace

std::string ServerUrl::address() const {
  return socket.empty() ? fmt::format("{}:{}/{}", host, port, database) : socket + "/" + database;
}

bool ServerUrl::is_local() const {
  return !socket.empty() || host == "localhost" || host == "::1" || host.starts_with("127.");
}

ServerUrl parse_url(const std::string& source, std::string_view url) { return UrlParser(source).parse(url); }

}  // namespace dalang::mysql
