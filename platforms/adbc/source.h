// A database behind an ADBC driver, as one job uses it.
#pragma once

#include <chrono>
#include <map>
#include <set>
#include <stop_token>

#include "dalang/platform/column_overrides.h"
#include "dalang/platform/storage.h"
#include "dalang/settings.h"

namespace dalang::adbc {

constexpr auto kKind = "adbc";

struct Source {
  /// Throws UsageError.
  Source(std::string name, const std::string& target, const Configuration& settings);

  /// A driver's message without the login's secrets, which it may quote.
  std::string scrubbed(std::string message) const;
  /// The full name of one of its settings, for messages.
  std::string key(const std::string& setting) const { return "sources." + name + "." + setting; }

  std::string name;
  std::string driver;
  std::string uri;                             ///< No message quotes it,
  std::map<std::string, std::string> options;  ///< nor the values of these.
  std::set<std::string> exact_types;
  std::set<std::string> exact_operators;
  std::vector<ColumnOverride> column_types;
  std::string quote;
  std::chrono::milliseconds statement_timeout{};

  std::stop_token stop;
  Storage storage;
};

/// The driver and the URI of `adbc:DRIVER[:URI]`. Throws UsageError.
std::pair<std::string, std::string> split_target(const std::string& name, const std::string& target);

}  // namespace dalang::adbc
