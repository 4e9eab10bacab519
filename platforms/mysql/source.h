// An attached server, as one job uses it.
#pragma once

#include <chrono>
#include <set>
#include <stop_token>

#include "dalang/platform/column_overrides.h"
#include "dalang/platform/storage.h"
#include "url.h"

namespace dalang::mysql {

constexpr auto kKind = "mysql";
/// The server sorts and groups by a prefix of each value. This is the longest value that it is trusted with.
constexpr int kLongestKey = 4096;

/// What the platform may decline on the data, and then does without in the job's next plan.
namespace feature {
constexpr auto kComputing = "computing";  ///< All but scans with filters that cannot go wrong.
constexpr auto kUploads = "temporary tables";
}  // namespace feature

struct Source {
  std::string name;
  ServerUrl url;
  std::stop_token stop;
  std::set<std::string> avoided;
  Storage storage;

  bool filters_only = false;
  bool temp_tables = true;
  bool zero_dates_are_null = false;
  std::vector<ColumnOverride> column_types;
  std::chrono::milliseconds connect_timeout{};
  std::chrono::milliseconds statement_timeout{};
  std::chrono::milliseconds lock_timeout{};
  size_t max_connections = 1;
  size_t batch_rows = 1;
  bool in_utc = true;

  bool allows(const char* feature) const { return !avoided.contains(feature); }
  /// The full name of one of its settings, for messages.
  std::string key(const std::string& setting) const { return "sources." + name + "." + setting; }
};

/// What a connection found out.
struct Server {
  bool is_mariadb = false;
  std::string version;
  std::string user;
  bool is_encrypted = false;
  size_t max_statement_bytes = 0;
  double round_trip_ms = 0;
};

}  // namespace dalang::mysql
