#include "settings.h"

#include <fmt/format.h>

#include "dalang/error.h"
#include "dalang/text.h"
#include "dialect.h"
#include "direct.h"
#include "remote_url.h"
#include "uploads.h"

namespace dalang::spark {
namespace {

using SparkSettings = std::map<std::string, std::string>;

constexpr std::string_view kConfPrefix = "spark.conf.";

/// What the answer depends on, whatever the server's defaults are.
SparkSettings fixed_settings() {
  SparkSettings settings = {
      {"spark.sql.execution.arrow.useLargeVarTypes", "false"},
      {"spark.sql.connect.enrichError.enabled", "true"},
  };
  for (const auto& [key, value] : session_settings()) settings[key] = value;
  return settings;
}

/// These only change how long things take, so the user's own come later.
SparkSettings tuned_settings() {
  return {
      {"spark.sql.connect.serverStacktrace.enabled", "false"},
      {"spark.connect.progress.reportInterval", "500ms"},
      // The plan has chosen where a semi-join stands among other joins. Spark would always do it first.
      {"spark.sql.optimizer.excludedRules", "org.apache.spark.sql.catalyst.optimizer.PushLeftSemiLeftAntiThroughJoin"},
      // Top-N sets aside room for N rows in each task, however few there are.
      {"spark.sql.execution.topKSortFallbackThreshold", "1000000"},
      // Where a shuffle turns out to have small partitions, this spares sorting both sides of a join.
      {"spark.sql.adaptive.maxShuffledHashJoinLocalMapThreshold", "64MB"},
  };
}

SparkSettings starting_settings(const Configuration& settings) {
  SparkSettings all = fixed_settings();
  SparkSettings own;
  for (const std::string& key : settings.keys_after(std::string(kConfPrefix))) {
    const std::string& value = settings.text(std::string(kConfPrefix) + key);
    const auto fixed = all.find(key);
    if (fixed != all.end() ? !equals_ignoring_case(fixed->second, value) : key.starts_with("spark.sql.legacy.")) {
      throw UsageError(
          fmt::format("{}{} cannot be set, because Spark would then compute other answers than the other platforms.",
                      kConfPrefix, printable(key)));
    }
    own.emplace(key, value);
  }
  all.merge(own);
  all.merge(tuned_settings());
  return all;
}

}  // namespace

std::vector<SettingSpec> all_settings() {
  using enum SettingSpec::Kind;
  std::vector<SettingSpec> settings = {
      {"spark.remote", Text, "", "The Spark Connect server, as sc://HOST:PORT"},
      {"spark.token", Text, "", "The token that the server wants, if the URL has none"},
      {"spark.ca_file", Text, "", "The PEM certificates to trust; by default the system's"},
      {"spark.connect_timeout", Duration, "20s", "How long the server may give no sign of life; 0 is no limit"},
      {"spark.reconnect_timeout", Duration, "1min", "How long a job tries to connect again after a connection is lost"},
      {"spark.replicas", Count, "2", "How many executors hold the rows that a job keeps on Spark", {}, 1, 10},
      {std::string(kConfPrefix) + "**", Text, "", "A setting of the Spark session"},
  };
  for (const auto& more : {data_settings(), direct_settings()})
    settings.insert(settings.end(), more.begin(), more.end());
  return settings;
}

ClientOptions client_options(const Configuration& settings) {
  ClientOptions options{.address = parse_remote(settings.text("spark.remote"), settings.text("spark.token")),
                        .ca_file = settings.text("spark.ca_file"),
                        .connect_timeout = settings.duration("spark.connect_timeout"),
                        .reconnect_timeout = settings.duration("spark.reconnect_timeout"),
                        .replicas = static_cast<int>(settings.count("spark.replicas")),
                        .settings = starting_settings(settings)};
  if (!options.ca_file.empty() && !options.address.tls) {
    throw UsageError("spark.ca_file is set, but spark.remote does not ask for TLS. End it with /;use_ssl=true.");
  }
  return options;
}

}  // namespace dalang::spark
