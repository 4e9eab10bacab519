// An attached server, as one job uses it.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <set>
#include <stop_token>
#include <string>

namespace dalang::postgres {

constexpr auto kKind = "postgres";
constexpr size_t kMaxNameBytes = 63;

/// What the platform may decline on the data, and then does without in the job's next plan.
namespace feature {
constexpr auto kFloatArithmetic = "float arithmetic";  ///< The server fails where IEEE 754 gives infinity or zero.
constexpr auto kDateArithmetic = "date arithmetic";    ///< The server's calendar is shorter.
constexpr auto kWideDecimals = "wide decimals as floats";
constexpr auto kTextInputs = "text inputs";
constexpr auto kDateInputs = "date inputs";
constexpr auto kArrays = "array parameters";
constexpr auto kTempTables = "temporary tables";
constexpr auto kSharedSnapshot = "sharing its snapshot";
}  // namespace feature

/// The settings of the routes on which other engines connect to the server.
struct DirectAccess {
  struct Address {
    std::string host;
    std::string port;  ///< Empty for the one that we use.
  };

  std::set<std::string> engines;  ///< The platforms that may have the credentials.
  bool is_preferred = false;
  std::map<std::string, Address> addresses;  ///< By engine. The empty name stands for all others.
  std::string root_certificate;
  double ns_per_byte = 0;
};

struct Source {
  std::string name;
  std::string url;  ///< May hold a password, so no message quotes it.
  std::stop_token stop;
  std::set<std::string> avoided;

  bool filters_only = false;
  bool temp_tables = true;
  size_t max_connections = 1;
  size_t idle_connections = 0;
  std::chrono::milliseconds connect_timeout{};
  std::chrono::milliseconds statement_timeout{};
  std::chrono::milliseconds lock_timeout{};
  int numeric_scale = 0;
  std::string numeric_as;
  std::string column_types;
  int64_t parallel_read_size = 0;
  bool is_read_only = false;
  DirectAccess direct;

  size_t threads = 1;
  size_t batch_rows = 1;
  bool in_utc = true;
  bool avoids_all = false;  ///< To find out whether a fragment uses any feature.

  bool allows(const char* feature) const { return !avoids_all && !avoided.contains(feature); }
  /// The full name of one of its settings, for messages.
  std::string key(const std::string& setting) const { return "sources." + name + "." + setting; }
};

/// What the first connection found out.
struct Server {
  int version = 0;  ///< 170002 is 17.2.
  bool is_utf8 = true;
  bool is_local = true;  ///< On this machine, and not behind a proxy or a tunnel that takes time.
  bool allows_temp_tables = false;
  std::string summary;       ///< The database and the role, for people.
  double round_trip_ms = 0;  ///< Measured.
  int parallel_workers = 0;  ///< max_parallel_workers_per_gather
  int page_bytes = 0;
};

}  // namespace dalang::postgres
