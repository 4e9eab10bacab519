#include "context/plugins.h"

#include <fmt/format.h>

#include <algorithm>

#include "context/context_state.h"
#include "context/objectives.h"
#include "context/plugin_loader.h"
#include "dalang/text.h"
#include "program/operators.h"

namespace dalang {
namespace {

/// Checks what plugins bring, one plugin after the other.
class Checker {
 public:
  void add(const Plugin& plugin) {
    if (plugin.name.empty()) throw UsageError("a plugin has no name");
    plugin_ = plugin.name;
    if (!plugins_.insert(plugin_).second) throw UsageError("two plugins are called " + in_quotes(plugin_));
    for (const auto& engine : plugin.engines) add(engine);
    for (const auto& source : plugin.sources) add(source);
    for (const auto& cluster : plugin.clusters) add(cluster, plugin.settings);
    for (const auto& op : plugin.operators) {
      add(op);
      if (op.make_in_session && plugin.engines.empty()) fail("operator", op.name, "needs an engine in its plugin");
    }
    for (const auto& objective : plugin.objectives) add(objective);
    for (const auto& mapping : plugin.mappings) {
      require_name("mapping", mapping.name);
      if (!mapping.apply) fail("mapping", mapping.name, "has no function");
    }
  }

 private:
  /// For each name, the plugin that brought it.
  using Owners = std::map<std::string, std::string>;

  void add(const EmbeddedKind& engine) {
    claim_kind("platform", engine.kind, engines_, sources_);
    if (!engine.make) fail("platform", engine.kind, "has no function");
  }

  void add(const SourceKind& source) {
    claim_kind("source kind", source.kind, sources_, engines_);
    if (!source.attach) fail("source kind", source.kind, "has no function");
    // The empty prefix stands for targets without a scheme, and overlaps no other.
    for (const auto& prefix : source.prefixes.empty() ? std::vector<std::string>{""} : source.prefixes) {
      for (const auto& [taken, kind] : prefixes_) {
        if (prefix.empty() != taken.empty() || !(prefix.starts_with(taken) || taken.starts_with(prefix))) continue;
        fail(
            "source kind", source.kind,
            fmt::format("takes targets {}, as {} does",
                        prefix.empty() ? "without a scheme" : "that start with " + in_quotes(prefix), in_quotes(kind)));
      }
      prefixes_[prefix] = source.kind;
    }
  }

  /// It is an instance under its kind's name, as an engine is.
  void add(const ClusterKind& cluster, const std::vector<SettingSpec>& settings) {
    claim_kind("cluster", cluster.kind, engines_, sources_);
    if (!cluster.make) fail("cluster", cluster.kind, "has no function");
    const auto remote = std::ranges::find(settings, cluster.kind + ".remote", &SettingSpec::key);
    if (remote == settings.end() || !remote->default_value.empty()) {
      fail("cluster", cluster.kind, fmt::format("needs the setting {}.remote, with an empty default", cluster.kind));
    }
  }

  void add(const OperatorKind& op) {
    if (is_builtin_operator(op.name)) fail("operator", op.name, "is built in");
    claim("operator", op.name, operators_);
    if (!op.make && !op.make_in_session) fail("operator", op.name, "has no function");
  }

  void add(const Objective& objective) {
    if (std::ranges::count(objective_names({}), objective.name) > 0) fail("objective", objective.name, "is built in");
    claim("objective", objective.name, objectives_);
    if (!objective.make) fail("objective", objective.name, "has no function");
  }

  /// `-p` takes the kinds of engines and of sources alike, so only one plugin's own may be the same.
  void claim_kind(std::string_view what, const std::string& kind, Owners& owners, const Owners& others) {
    const auto other = others.find(kind);
    if (other != others.end() && other->second != plugin_) fail_as_taken(what, kind, other->second);
    claim(what, kind, owners);
    if (kind != to_lower(kind)) fail(what, kind, "needs a name in lower case");
  }

  void claim(std::string_view what, const std::string& name, Owners& owners) {
    require_name(what, name);
    const auto [owner, is_new] = owners.emplace(name, plugin_);
    if (!is_new) fail_as_taken(what, name, owner->second);
  }

  /// Settings list names with commas.
  void require_name(std::string_view what, const std::string& name) const {
    if (name.empty() || name.find_first_of(", ") != std::string::npos) {
      fail(what, name, "needs a name without commas or spaces");
    }
  }

  [[noreturn]] void fail_as_taken(std::string_view what, const std::string& name, const std::string& owner) const {
    fail(what, name, "exists already, in plugin " + in_quotes(owner));
  }

  [[noreturn]] void fail(std::string_view what, const std::string& name, const std::string& problem) const {
    throw UsageError(fmt::format("the {} {} of plugin {} {}", what, in_quotes(name), in_quotes(plugin_), problem));
  }

  static std::string in_quotes(std::string_view name) { return '"' + printable(name) + '"'; }

  std::string plugin_;
  std::set<std::string> plugins_;
  Owners engines_;
  Owners sources_;
  Owners operators_;
  Owners objectives_;
  std::map<std::string, std::string> prefixes_;  ///< With their source kinds.
};

/// The entry that decides `plugins`, which is needed before the other keys can be known. Null if there is none.
const Settings::Entry* libraries_entry(const Settings& settings) {
  const Settings::Entry* last = nullptr;
  for (const auto& entry : settings.entries()) {
    if (entry.key == (entry.is_variable ? "DALANG_PLUGINS" : "plugins")) last = &entry;
  }
  return last;
}

}  // namespace

std::vector<Plugin> all_plugins(const std::vector<Plugin>& added, const Settings& settings) {
  std::vector<Plugin> plugins = builtin_plugins();
  plugins.insert(plugins.end(), added.begin(), added.end());
  Checker checker;
  for (const auto& plugin : plugins) checker.add(plugin);

  const Settings::Entry* entry = libraries_entry(settings);
  if (entry == nullptr) return plugins;
  try {
    for (const auto& library : split(entry->value, ',')) checker.add(plugins.emplace_back(load_plugin(library)));
  } catch (const UsageError& error) {
    throw UsageError(entry->origin.empty() ? error.what() : entry->origin + ": " + error.what());
  }
  return plugins;
}

}  // namespace dalang
