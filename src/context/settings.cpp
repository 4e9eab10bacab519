#include "dalang/settings.h"

#include <unistd.h>

#include <algorithm>

#include "context/setting_values.h"
#include "dalang/error.h"
#include "dalang/text.h"
#include "dalang/worker/wire.h"

namespace dalang {
namespace {

template <class T>
T checked(std::optional<T> value, const std::string& key) {
  if (!value) throw InternalError("the setting " + key + " is read as another kind than it has");
  return *value;
}

}  // namespace

Settings& Settings::set(const std::string& key, std::string value, std::string origin) {
  entries_.push_back({key, std::move(value), std::move(origin)});
  return *this;
}

Settings& Settings::attach(const std::string& name, std::string target) {
  if (name.empty() || name.find_first_of(".:/@=") != std::string::npos) {
    throw UsageError("a source is attached as NAME=TARGET, with a NAME that has none of . : / @ =");
  }
  return set("sources." + name + ".target", std::move(target));
}

Settings& Settings::attach_read_only(const std::string& name, std::string target) {
  return attach(name, std::move(target)).set("sources." + name + ".read_only", "true");
}

Settings& Settings::read_environment() {
  std::vector<std::string_view> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (std::string_view(*variable).starts_with("DALANG_")) variables.emplace_back(*variable);
  }
  std::ranges::sort(variables);
  for (const std::string_view variable : variables) {
    const size_t equals = variable.find('=');
    if (equals == std::string_view::npos) continue;
    const std::string name(variable.substr(0, equals));
    if (name == worker::kWorkerVariable) continue;
    entries_.push_back({name, std::string(variable.substr(equals + 1)), "environment variable " + name, true});
  }
  return *this;
}

const std::string& Configuration::text(const std::string& key) const {
  const auto found = values_.find(key);
  if (found == values_.end()) throw InternalError("no setting is called " + key);
  return found->second;
}

bool Configuration::flag(const std::string& key) const { return checked(parse_flag(text(key)), key); }

int64_t Configuration::count(const std::string& key) const { return checked(parse_count(text(key)), key); }

double Configuration::number(const std::string& key) const { return checked(parse_number(text(key)), key); }

int64_t Configuration::bytes(const std::string& key) const { return checked(parse_bytes(text(key)), key); }

std::chrono::milliseconds Configuration::duration(const std::string& key) const {
  return std::chrono::milliseconds(checked(parse_milliseconds(text(key)), key));
}

std::vector<std::string> Configuration::command(const std::string& key) const {
  return checked(parse_command(text(key)), key);
}

std::vector<std::string> Configuration::keys_after(const std::string& prefix) const {
  std::vector<std::string> rests;
  for (auto at = values_.lower_bound(prefix); at != values_.end() && at->first.starts_with(prefix); ++at) {
    rests.push_back(at->first.substr(prefix.size()));
  }
  return rests;
}

Configuration Configuration::source(const std::string& name) const {
  const std::string prefix = "sources." + to_lower(name) + ".";
  std::map<std::string, std::string> values;
  for (const auto& [key, value] : values_) {
    if (key.starts_with(prefix)) values.emplace(key.substr(prefix.size()), value);
  }
  return Configuration(std::move(values));
}

}  // namespace dalang
