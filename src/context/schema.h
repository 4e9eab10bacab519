// The keys that a context knows, and the check of settings against them.
#pragma once

#include "dalang/platform/plugin.h"

namespace dalang {

struct SourceSpec {
  std::string name;  ///< In lower case.
  std::string target;
  const SourceKind* kind = nullptr;
};

class SettingsSchema {
 public:
  /// Finds the sources that `settings` attach, since each brings the keys of its kind. `plugins` must outlive it.
  /// Throws UsageError.
  SettingsSchema(const std::vector<Plugin>& plugins, const Settings& settings);

  /// The defaults, then the plugins' defaults, the context's settings and the layers of one job. Throws UsageError.
  Configuration configure(std::initializer_list<const Settings*> job = {}) const;
  /// The key that SET means, in which case is ignored. Throws UsageError if there is none, or if it is fixed.
  std::string changeable_key(const std::string& key) const;

  const std::vector<SourceSpec>& sources() const { return sources_; }
  /// Those whose `KIND.remote` is set.
  const std::vector<const ClusterKind*>& clusters() const { return clusters_; }

 private:
  void add_plugin(const Plugin& plugin);
  void add_source(const std::vector<Plugin>& plugins, const std::string& name, const Settings::Entry& entry);
  void add_cluster(const ClusterKind& cluster, const std::vector<Settings::Entry>& entries);
  /// Whether the key sizes, names or guards something that all jobs of a context share.
  bool is_shared_by_jobs(const std::string& key) const;
  /// Adds the key that the entry sets, if it fits a pattern.
  void add_named_key(const Settings::Entry& entry);
  bool fits_pattern(const std::string& key) const;
  /// The key that the entry sets, once its value is found to fit.
  std::string check(const Settings::Entry& entry) const;
  [[noreturn]] void reject_key(const Settings::Entry& entry) const;

  std::vector<SourceSpec> sources_;
  std::vector<const ClusterKind*> clusters_;
  std::set<std::string> remote_keys_;  ///< Of all kinds of clusters.
  std::map<std::string, SettingSpec> specs_;
  std::vector<SettingSpec> patterns_;  ///< Those with a `*` in their key.
  std::vector<std::string> rules_;
  std::map<std::string, std::string> values_;
};

/// The schema's spelling of a key in SET, if it is `threads`, `memory.limit` or `temp.directory`.
std::optional<std::string> resource_key(const std::string& key);

}  // namespace dalang
