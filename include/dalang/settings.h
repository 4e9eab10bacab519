#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "dalang/argument.h"

namespace DALANG_API dalang {

/// Settings as the user gave them, by key. A later layer replaces an earlier one. Keys and values are checked when
/// a Context or a job is made from them, since plugins and sources bring keys of their own.
class Settings {
 public:
  /// `origin` says where the value came from, for messages.
  Settings& set(const std::string& key, std::string value, std::string origin = {});
  /// Sets `sources.NAME.target`.
  Settings& attach(const std::string& name, std::string target);
  /// The same, and sets `sources.NAME.read_only`, so that every write to the source is refused.
  Settings& attach_read_only(const std::string& name, std::string target);
  /// Adds the settings of a TOML file, expanding `${VARIABLE}`, or of Wayang's properties or a Calcite model. If parts
  /// of those have no meaning here, a line that says which goes to standard error, or to `notify`. Throws UsageError.
  Settings& read_file(const std::filesystem::path& path);
  Settings& read_file(const std::filesystem::path& path, const std::function<void(const std::string&)>& notify);
  /// Adds the `DALANG_*` variables: `DALANG_MEMORY_LIMIT` is `memory.limit`.
  Settings& read_environment();
  /// Adds `threads`, `memory.limit` and `temp.directory` from the SET statements that open a script. A context cannot
  /// change these later, so only one made with them runs that script. Throws QueryError.
  Settings& read_script(std::string_view script, const Arguments& parameters = {});

  struct Entry {
    std::string key;  ///< Or a variable's name, which is matched once all keys are known.
    std::string value;
    std::string origin;
    bool is_variable = false;
  };
  /// In the order given.
  const std::vector<Entry>& entries() const { return entries_; }

 private:
  std::vector<Entry> entries_;
};

/// A key that the core, a plugin or a kind of source understands.
struct SettingSpec {
  enum class Kind : uint8_t { Text, Flag, Count, Bytes, Duration, Choice, Number, Command };
  /// A plugin's may have `*` for a part that the user names, or end in `.**` for any number of them. Such keys have no
  /// default, and are fixed for a context.
  std::string key;
  Kind kind = Kind::Text;
  std::string default_value;
  std::string help;
  std::vector<std::string> choices;  ///< For Choice.
  int64_t min = 0;                   ///< For Count and Bytes.
  int64_t max = INT64_MAX;
};

/// Checked settings, with a value for every known key.
class Configuration {
 public:
  Configuration() = default;
  explicit Configuration(std::map<std::string, std::string> values) : values_(std::move(values)) {}

  const std::string& text(const std::string& key) const;
  bool flag(const std::string& key) const;
  int64_t count(const std::string& key) const;
  double number(const std::string& key) const;  ///< Finite, and not negative.
  int64_t bytes(const std::string& key) const;
  std::chrono::milliseconds duration(const std::string& key) const;
  /// A program and its arguments.
  std::vector<std::string> command(const std::string& key) const;
  /// What follows `prefix` in each key that starts with it.
  std::vector<std::string> keys_after(const std::string& prefix) const;
  /// The keys under `sources.NAME.`, without that prefix.
  Configuration source(const std::string& name) const;

 private:
  std::map<std::string, std::string> values_;
};

}  // namespace DALANG_API dalang
