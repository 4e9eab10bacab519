#include "guest_login.h"

#include <fmt/format.h>

#include <filesystem>
#include <random>

#include "dalang/error.h"
#include "dalang/percent_encoding.h"
#include "dalang/text.h"
#include "pool.h"

namespace dalang::postgres {
namespace {

/// A guest that queues behind a statement that waits for our own locks is in a deadlock that the server cannot see.
constexpr std::chrono::milliseconds kLongestLockWait{30'000};

/// The others say how to find a server, or name our own files and secrets.
constexpr std::array kSharedOptions = {"host",
                                       "hostaddr",
                                       "port",
                                       "dbname",
                                       "user",
                                       "password",
                                       "options",
                                       "sslmode",
                                       "sslrootcert",
                                       "ssl_min_protocol_version",
                                       "ssl_max_protocol_version",
                                       "gssencmode",
                                       "channel_binding",
                                       "require_auth",
                                       "requirepeer",
                                       "sslnegotiation"};

/// Older clients do not know some of the keys, and behave like this anyway.
const Options kDefaults = {{"ssl_min_protocol_version", "TLSv1.2"},
                           {"gssencmode", "prefer"},
                           {"channel_binding", "prefer"},
                           {"sslnegotiation", "postgres"}};

std::string value_of(const Options& options, const std::string& key) {
  const auto found = options.find(key);
  return found != options.end() ? found->second : "";
}

/// The file that libpq would take for the key, if there is one.
std::optional<std::string> file_for(const Options& options, const std::string& key, const char* default_name) {
  const char* home = std::getenv("HOME");
  std::filesystem::path path = value_of(options, key);
  if (path.empty() && home != nullptr) path = std::filesystem::path(home) / ".postgresql" / default_name;
  std::error_code ignored;
  if (!std::filesystem::exists(path, ignored)) return std::nullopt;
  return std::filesystem::absolute(path).string();
}

int64_t limit_ms(std::chrono::milliseconds limit) { return std::min<int64_t>(limit.count(), INT32_MAX); }

}  // namespace

// libpq skips a check whose file is missing. So where we had such a file, the guest must be made to check.
void GuestLogin::settle_certificates(Options& options) const {
  std::string& mode = options["sslmode"];
  const bool trusts_system = value_of(options_, "sslrootcert") == "system";
  const auto root = trusts_system ? "system" : file_for(options_, "sslrootcert", "root.crt");
  options.erase("sslrootcert");
  if (!root || (mode != "require" && !mode.starts_with("verify"))) return;
  if (options_.contains("sslcrldir") || file_for(options_, "sslcrl", "root.crl")) {
    throw SourceError("our connection checks a list of revoked certificates, which cannot be passed on.");
  }
  if (mode == "require") mode = "verify-ca";
  options["sslrootcert"] = source_.direct.root_certificate.empty() ? *root : source_.direct.root_certificate;
}

Options GuestLogin::shared(const std::string& engine, bool writes) const {
  if (!source_.direct.engines.contains(engine)) {
    throw SourceError(fmt::format("{} does not name it.", source_.key("share_credentials_with")));
  }
  Options options;
  for (const char* key : kSharedOptions) {
    if (value_of(options_, key) != value_of(kDefaults, key) && options_.contains(key)) options[key] = options_.at(key);
  }
  settle_certificates(options);
  if (!is_utf8(value_of(options, "password"))) throw SourceError("the password is not UTF-8.");

  const auto& addresses = source_.direct.addresses;
  if (const auto found = addresses.find(addresses.contains(engine) ? engine : ""); found != addresses.end()) {
    options.erase("hostaddr");
    options["host"] = found->second.host;
    if (!found->second.port.empty()) options["port"] = found->second.port;
  }

  std::string& settings = options["options"];
  settings += " -c standard_conforming_strings=on -c transform_null_equals=off -c array_nulls=on";
  settings += fmt::format(" -c lock_timeout={}",
                          limit_ms(source_.lock_timeout.count() > 0 ? source_.lock_timeout : kLongestLockWait));
  if (source_.statement_timeout.count() > 0) {
    settings += fmt::format(" -c statement_timeout={}", limit_ms(source_.statement_timeout));
  }
  // A guest reads through a cursor, for which the server would take the plan that gives the first rows soonest.
  if (!writes) settings += " -c default_transaction_read_only=on -c cursor_tuple_fraction=1";
  return options;
}

Options GuestLogin::for_libpq(const std::string& engine, const std::string& application) const {
  Options options = shared(engine, false);
  options["application_name"] = application;
  return options;
}

JdbcLogin GuestLogin::for_jdbc(const std::string& engine, const std::string& application, bool writes) const {
  Options options = shared(engine, writes);
  const std::string host = options["host"];
  if (host.starts_with('/') || host.starts_with('@')) {
    throw SourceError(fmt::format("JDBC cannot use a Unix socket. Set {}.", source_.key("direct_address")));
  }
  // The driver ignores what it does not know, and its version is not known here.
  for (const char* key : {"ssl_min_protocol_version", "require_auth", "requirepeer"}) {
    if (options.contains(key)) throw SourceError(fmt::format("JDBC cannot be held to the option {}.", key));
  }
  if (options["channel_binding"] == "require") throw SourceError("JDBC cannot be held to the option channel_binding.");

  Options properties{{"user", options["user"]},
                     {"options", options["options"]},
                     {"sslmode", options["sslmode"]},
                     {"ApplicationName", application},
                     // Otherwise its errors quote the rows that were sent.
                     {"logServerErrorDetail", "false"},
                     {"reWriteBatchedInserts", "true"}};
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(source_.connect_timeout);
  properties["connectTimeout"] = properties["loginTimeout"] = std::to_string(seconds.count());
  if (options["gssencmode"] == "require") properties["gssEncMode"] = "require";
  if (options["sslrootcert"] == "system") {
    properties["sslfactory"] = "org.postgresql.ssl.DefaultJavaSSLFactory";
  } else {
    properties["sslrootcert"] = options["sslrootcert"];
  }
  std::vector<std::string> pairs;
  for (const auto& [key, value] : properties) {
    if (!value.empty()) pairs.push_back(key + "=" + percent_encoded(value));
  }
  return {.driver = "org.postgresql.Driver",
          .url = fmt::format("jdbc:postgresql://{}:{}/{}?{}", host.find(':') != host.npos ? "[" + host + "]" : host,
                             options["port"], percent_encoded(options["dbname"]), join(pairs, "&")),
          .password = options["password"]};
}

std::string random_token() {
  std::random_device device;
  return fmt::format("{:08x}{:08x}", device(), device());
}

std::vector<Result> run_aside(Connection& connection, const Source& source, const std::string& sql,
                              const Patience& patience) {
  const Statements opening = set_up_transaction({"BEGIN ISOLATION LEVEL READ COMMITTED"}, source);
  return connection.run(fmt::format("{}; {}; {}; COMMIT", join(opening, "; "), kWatchClient, sql), patience);
}

std::string end_sessions_sql(const std::string& application) {
  return fmt::format(
      "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = {} AND usename = session_user",
      quote_text(application));
}

void clean_up_aside(Source source, const std::string& sql) {
  source.stop = {};
  source.connect_timeout = kCleanUpTime;
  try {
    Connection connection(source);
    run_aside(connection, source, sql, Patience::up_to(2 * kCleanUpTime));
  } catch (const std::exception&) {
    return;  // A guest's sessions end with its tasks, and a later job sweeps up a table.
  }
}

}  // namespace dalang::postgres
