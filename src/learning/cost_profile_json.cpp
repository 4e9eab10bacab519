#include "learning/cost_profile_json.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>

#include "dalang/text.h"

namespace dalang {
namespace {

using nlohmann::json;

constexpr int kVersion = 1;

struct Figure {
  const char* key;
  std::optional<double> Calibration::* member;
  double least;
  double most;
};

constexpr Figure kFigures[] = {
    {"cores", &Calibration::cores, 1, 100'000},
    {"round_trip_ms", &Calibration::round_trip_ms, 0, 60'000},
    {"network_ns_per_byte", &Calibration::network_ns_per_byte, 0, 10'000'000},
    {"startup_ms", &Calibration::startup_ms, 0, 3'600'000},
    {"run_ms", &Calibration::run_ms, 0, 3'600'000},
};
constexpr double kLeastSlowness = 0.001;
constexpr double kMostSlowness = 1000;

[[noreturn]] void reject(const std::string& problem) {
  throw UnusableProfile("is damaged: " + printable(problem), true);
}

const json& object(const json& value, std::string_view place) {
  if (!value.is_object()) reject(fmt::format("{} must be an object", place));
  return value;
}

double number(const json& value, std::string_view key, std::string_view place) {
  if (!value.is_number()) reject(fmt::format("{} of {} must be a number", key, place));
  return value.get<double>();
}

std::map<Work, double> parse_slowness(const json& factors, const std::string& place) {
  std::map<Work, double> slowness;
  for (const auto& [key, value] : object(factors, "slowness of " + place).items()) {
    const auto* name = std::ranges::find(kWorkNames, key);
    if (name == kWorkNames.end()) reject(fmt::format("{} has the unknown kind of work \"{}\"", place, key));
    slowness[static_cast<Work>(name - kWorkNames.begin())] = number(value, key, place);
  }
  return slowness;
}

CostProfileEntry parse_entry(const json& fields, const std::string& place) {
  CostProfileEntry entry;
  for (const auto& [key, value] : object(fields, place).items()) {
    if (const auto* figure = std::ranges::find(kFigures, key, &Figure::key); figure != std::end(kFigures)) {
      entry.calibration.*figure->member = number(value, key, place);
    } else if (key == "slowness") {
      entry.calibration.slowness = parse_slowness(value, place);
    } else if (key == "threads") {
      if (!value.is_number_integer()) reject(fmt::format("threads of {} must be a whole number", place));
      entry.threads = value.get<int64_t>();
    } else {
      reject(fmt::format("{} has the unknown key \"{}\"", place, key));
    }
  }
  if (const auto nonsense = nonsense_in(entry)) reject(fmt::format("for {}, {}", place, *nonsense));
  return entry;
}

/// A measurement has no more digits than these that mean anything.
double rounded(double value) {
  const std::string text = fmt::format("{:.4g}", value);
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

}  // namespace

std::optional<std::string> nonsense_in(const CostProfileEntry& entry) {
  std::optional<std::string> nonsense;
  const auto check = [&](std::string_view key, double value, double least, double most) {
    if (value >= least && value <= most) return;
    nonsense = fmt::format("{} is {}, but must be from {} to {}", key, value, least, most);
  };
  for (const auto& [work, factor] : entry.calibration.slowness) {
    check(kWorkNames.at(static_cast<size_t>(work)), factor, kLeastSlowness, kMostSlowness);
  }
  for (const Figure& figure : kFigures) {
    if (const auto value = entry.calibration.*figure.member) check(figure.key, *value, figure.least, figure.most);
  }
  if (entry.threads) check("threads", static_cast<double>(*entry.threads), kFigures[0].least, kFigures[0].most);
  return nonsense;
}

CostProfile parse_cost_profile(std::string_view text) {
  json root;
  try {
    root = json::parse(text);
  } catch (const json::parse_error& error) {
    reject(fmt::format("it is not JSON at byte {}", error.byte));
  } catch (const json::exception&) {
    reject("a number in it is too large");
  }
  const auto version = object(root, "it").find("version");
  if (version == root.end() || !version->is_number_unsigned() || *version == 0) reject("it has no version number");
  if (*version != kVersion) {
    throw UnusableProfile(
        fmt::format("has version {}, and this dalang reads only version {}", version->dump(), kVersion), false);
  }
  if (!root.contains("platforms") || root.size() != 2) reject("its keys must be version and platforms");
  CostProfile profile;
  for (const auto& [key, fields] : object(root["platforms"], "platforms").items()) {
    profile[key] = parse_entry(fields, fmt::format("\"{}\"", key));
  }
  return profile;
}

std::string cost_profile_json(const CostProfile& profile) {
  json platforms = json::object();
  for (const auto& [key, entry] : profile) {
    json& fields = platforms[key] = json::object();
    for (const auto& [work, factor] : entry.calibration.slowness) {
      fields["slowness"][kWorkNames.at(static_cast<size_t>(work))] = rounded(factor);
    }
    for (const Figure& figure : kFigures) {
      if (const auto value = entry.calibration.*figure.member) fields[figure.key] = rounded(*value);
    }
    if (entry.threads) fields["threads"] = *entry.threads;
  }
  const json root = {{"version", kVersion}, {"platforms", std::move(platforms)}};
  return root.dump(2, ' ', false, json::error_handler_t::replace) + "\n";
}

}  // namespace dalang
