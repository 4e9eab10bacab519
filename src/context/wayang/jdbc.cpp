#include "context/wayang/jdbc.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <utility>

#include "context/wayang/java_text.h"
#include "dalang/error.h"
#include "dalang/text.h"

namespace dalang {
namespace {

using UrlParameters = std::map<std::string, std::string>;

constexpr std::string_view kPostgres = "jdbc:postgresql:";
constexpr std::string_view kSqlite = "jdbc:sqlite:";
constexpr std::string_view kMysql = "jdbc:mysql:";
constexpr std::string_view kMariadb = "jdbc:mariadb:";

/// The JDBC driver's parameters that libpq has too, with the same values.
const UrlParameters kLibpqNames = {
    {"user", "user"},
    {"password", "password"},
    {"options", "options"},
    {"service", "service"},
    {"sslmode", "sslmode"},
    {"sslcert", "sslcert"},
    {"sslkey", "sslkey"},
    {"sslrootcert", "sslrootcert"},
    {"sslpassword", "sslpassword"},
    {"sslNegotiation", "sslnegotiation"},
    {"gssEncMode", "gssencmode"},
    {"channelBinding", "channel_binding"},
    {"requireAuth", "require_auth"},
    {"kerberosServerName", "krbsrvname"},
    {"ApplicationName", "application_name"},
    {"connectTimeout", "connect_timeout"},
    {"loginTimeout", "connect_timeout"},
};

const UrlParameters kServerTypes = {
    {"any", "any"},
    {"primary", "read-write"},
    {"master", "read-write"},
    {"secondary", "read-only"},
    {"slave", "read-only"},
    {"preferSecondary", "prefer-standby"},
    {"preferSlave", "prefer-standby"},
    {"preferPrimary", "any"},
};

/// These only tune the JDBC driver itself.
const std::set<std::string> kDriverTuning = {
    "assumeMinServerVersion",
    "binaryTransfer",
    "defaultRowFetchSize",
    "loggerFile",
    "loggerLevel",
    "preferQueryMode",
    "prepareThreshold",
    "preparedStatementCacheQueries",
    "preparedStatementCacheSizeMiB",
    "reWriteBatchedInserts",
    "receiveBufferSize",
    "sendBufferSize",
    "stringtype",
    "tcpKeepAlive",
    "tcpNoDelay",
};

class PostgresUrl {
 public:
  explicit PostgresUrl(const JdbcConnection& connection) : connection_(connection) {
    if (!connection.user.empty()) libpq_["user"] = connection.user;
    if (!connection.password.empty()) libpq_["password"] = connection.password;
  }

  JdbcTarget translate() {
    const std::string_view url = std::string_view(connection_.url).substr(kPostgres.size());
    const size_t question = std::min(url.find('?'), url.size());
    std::string target = "postgresql://" + server_and_database(url.substr(0, question));

    size_t position = 0;
    for (const auto& parameter : split(url.substr(std::min(question + 1, url.size())), '&')) {
      const size_t equals = parameter.find('=');
      const std::string value = equals == std::string::npos ? "" : decoded(parameter.substr(equals + 1));
      ++position;
      // An unknown name may be the rest of a password with a bare & in it.
      if (!add(parameter.substr(0, equals), value))
        ignored_.push_back(fmt::format("parameter {} of the JDBC URL", position));
    }
    if (ssl_) libpq_.emplace("sslmode", verifies_ ? "verify-full" : "require");
    if (!connection_.schema.empty()) search_path_ = quote_name(connection_.schema);
    if (!search_path_.empty()) {
      const std::string escaped = replace_all(replace_all(search_path_, "\\", "\\\\"), " ", "\\ ");
      libpq_["options"] += " -c search_path=" + escaped;
    }

    char separator = '?';
    for (const auto& [name, value] : libpq_) {
      target += fmt::format("{}{}={}", std::exchange(separator, '&'), name, percent_encoded(value));
    }
    return {target, ignored_};
  }

 private:
  [[noreturn]] void reject(std::string_view problem) const {
    throw UsageError(fmt::format("{}: the JDBC URL {}", connection_.place, problem));
  }

  std::string decoded(std::string_view text) const {
    auto plain = percent_decoded(replace_all(text, "+", " "));
    if (!plain) reject("has a % that starts no escape. Write %25 for that character.");
    return *plain;
  }

  std::string server_and_database(std::string_view path) const {
    if (path.find('@') != std::string_view::npos) {
      reject("cannot have a login before its host. Give it as ?user=USER&password=PASSWORD.");
    }
    if (!path.starts_with("//")) return "localhost/" + percent_encoded(decoded(path == "/" ? "" : path));
    path.remove_prefix(2);
    const size_t slash = std::min(path.find('/'), path.size());
    std::vector<std::string> servers = split(path.substr(0, slash), ',');
    if (servers.empty()) servers.emplace_back();
    for (auto& server : servers) {
      const size_t colon = server.find(':', server.starts_with('[') ? server.find(']') : 0);
      if (colon != std::string::npos && server.find_first_not_of("0123456789", colon + 1) != std::string::npos) {
        reject("has a port that is no number");
      }
      // With no host, libpq would take a Unix socket, and JDBC does not.
      if (server.empty() || colon == 0) server.insert(0, "localhost");
    }
    return join(servers, ",") + "/" + percent_encoded(decoded(path.substr(std::min(slash + 1, path.size()))));
  }

  /// Whether the parameter is known.
  bool add(const std::string& name, const std::string& value) {
    if (const auto same = kLibpqNames.find(name); same != kLibpqNames.end()) {
      libpq_[same->second] = value;
    } else if (name == "ssl") {
      ssl_ = value.empty() || equals_ignoring_case(value, "true");
    } else if (name == "sslfactory" && value.ends_with(".NonValidatingFactory")) {
      verifies_ = false;
    } else if (name == "socketFactory" || (name == "sslfactory" && !value.ends_with(".LibPQFactory"))) {
      reject(fmt::format("has a {}, which is a Java class. Use the host, sslmode and sslrootcert instead.", name));
    } else if (name == "currentSchema") {
      search_path_ = value;
    } else if (name == "targetServerType") {
      if (!kServerTypes.contains(value)) reject("has an unknown targetServerType");
      libpq_["target_session_attrs"] = kServerTypes.at(value);
    } else if (name == "loadBalanceHosts") {
      libpq_["load_balance_hosts"] = equals_ignoring_case(value, "true") ? "random" : "disable";
    } else {
      return name == "sslfactory" || kDriverTuning.contains(name);
    }
    return true;
  }

  const JdbcConnection& connection_;
  UrlParameters libpq_;
  std::string search_path_;
  bool ssl_ = false;
  bool verifies_ = true;
  std::vector<std::string> ignored_;
};

/// For the URLs of Connector/J, both MySQL's and MariaDB's.
JdbcTarget mysql_target(const JdbcConnection& connection) {
  // The two drivers' modes, in lower case and with underscores.
  static const UrlParameters kModes = {{"disabled", "disabled"},
                                       {"disable", "disabled"},
                                       {"preferred", "preferred"},
                                       {"required", "required"},
                                       {"trust", "required"},
                                       {"verify_ca", "verify_ca"},
                                       {"verify_full", "verify_identity"},
                                       {"verify_identity", "verify_identity"}};
  const auto refusal = [&](std::string_view problem) {
    return UsageError(fmt::format("{}: the JDBC URL {}", connection.place, problem));
  };
  const std::string_view url = std::string_view(connection.url).substr(connection.url.find(':', 5) + 1);
  const std::string_view path = url.substr(0, url.find('?'));
  if (!path.starts_with("//") || path.find_first_of("@,(") != std::string_view::npos) {
    throw refusal("must have one host, as in jdbc:mysql://HOST:PORT/DATABASE?user=USER&password=PASSWORD");
  }
  UrlParameters own;
  if (!connection.user.empty()) own["user"] = connection.user;
  if (!connection.password.empty()) own["password"] = connection.password;
  JdbcTarget result{"mysql:" + std::string(path)};
  if (!connection.schema.empty()) {
    result.target = fmt::format("mysql:{}/{}", path.substr(0, path.find('/', 2)), percent_encoded(connection.schema));
  }
  size_t position = 0;
  for (const auto& parameter : split(url.substr(std::min(path.size() + 1, url.size())), '&')) {
    const size_t equals = std::min(parameter.find('='), parameter.size());
    const std::string name = to_lower(parameter.substr(0, equals));
    const auto value = percent_decoded(parameter.substr(std::min(equals + 1, parameter.size())));
    if (!value) throw refusal("has a % that starts no escape. Write %25 for that character.");
    const std::string word = replace_all(to_lower(*value), "-", "_");
    ++position;
    if (name == "user" || name == "password") {
      own[name] = *value;
    } else if (name == "sslmode") {
      if (!kModes.contains(word)) throw refusal("has an unknown sslMode");
      own["ssl-mode"] = kModes.at(word);
    } else if (name == "usessl" || name == "requiressl") {
      if (word == "true" || name == "usessl") own.emplace("ssl-mode", word == "false" ? "disabled" : "required");
    } else if (name == "serversslcert") {
      own["ssl-ca"] = *value;
    } else if (name == "verifyservercertificate" && word == "true") {
      own["ssl-mode"] = "verify_ca";
    } else {
      result.ignored.push_back(fmt::format("parameter {} of the JDBC URL", position));
    }
  }
  if (own.contains("ssl-ca") && own["ssl-mode"] != "disabled") own["ssl-mode"] = "verify_identity";
  char separator = '?';
  for (const auto& [name, value] : own) {
    result.target += fmt::format("{}{}={}", std::exchange(separator, '&'), name, percent_encoded(value));
  }
  return result;
}

bool is_mysql(const std::string& url) { return url.starts_with(kMysql) || url.starts_with(kMariadb); }

JdbcTarget sqlite_target(const JdbcConnection& connection) {
  const size_t question = connection.url.find('?');
  const std::string path = without_file_scheme(connection.url.substr(0, question).substr(kSqlite.size()));
  if (path.empty() || path.starts_with(':')) {
    throw UsageError(connection.place + ": the JDBC URL must name a SQLite file, as in jdbc:sqlite:shop.db");
  }
  JdbcTarget result{"sqlite:" + path};
  if (question != std::string::npos) result.ignored.emplace_back("the parameters of the JDBC URL");
  return result;
}

}  // namespace

bool is_attachable_jdbc_url(const std::string& url) {
  return url.starts_with(kPostgres) || url.starts_with(kSqlite) || is_mysql(url);
}

JdbcTarget jdbc_target(const JdbcConnection& connection) {
  if (connection.url.starts_with(kPostgres)) return PostgresUrl(connection).translate();
  if (connection.url.starts_with(kSqlite)) return sqlite_target(connection);
  if (is_mysql(connection.url)) return mysql_target(connection);
  const auto parts = split(connection.url, ':');
  const bool names_kind = parts.size() > 2 && parts[0] == "jdbc" &&
                          std::ranges::all_of(parts[1], [](unsigned char c) { return std::isalnum(c) != 0; });
  throw UsageError(fmt::format("{}: {} is not supported. A JDBC URL must start with {}, {}, {} or {}", connection.place,
                               names_kind ? "jdbc:" + parts[1] : "this kind of URL", kPostgres, kMysql, kMariadb,
                               kSqlite));
}

}  // namespace dalang
