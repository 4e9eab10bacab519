#include "optimizer/place/involvement.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/text.h"
#include "optimizer/place/confinement.h"

namespace dalang {
namespace {

void check_hint(const std::vector<std::string>& names, const OptimizerOptions& options) {
  const std::vector<std::string>& known = options.platform_names;
  for (const auto& name : names) {
    if (std::ranges::count(known, to_lower(name)) > 0 || equals_ignoring_case(name, kTrustedPlatforms)) continue;
    throw QueryError(fmt::format("a hint names the unknown platform \"{}\".{} The kinds and attached names are {}.",
                                 printable(name), did_you_mean(name, known), join(known, ", ")));
  }
  const auto is_absent = [&](const std::string& name) {
    return std::ranges::count(options.absent_clusters, to_lower(name)) > 0;
  };
  if (names.empty() || !std::ranges::all_of(names, is_absent)) return;
  throw QueryError(fmt::format("a hint names {}, but {}", names[0], no_cluster_message(to_lower(names[0]))));
}

/// Whether the platform can do more for the plan than hand shared rows on.
bool has_work(Platform& platform, const Memo& memo) {
  return std::ranges::any_of(memo.groups(), [&](const Group& group) {
    return std::ranges::any_of(group.alternatives, [&](const NodePtr& node) {
      if (const auto* scan = node->as<Scan>()) return scan->table->platform == platform.name();
      return !node->is<Reuse>() && !node->is<Hinted>() && !is_control(*node) && !platform.refusal(*node);
    });
  });
}

/// Adds the platform that stores the result, if one of the others has a direct channel to it.
void add_target(const OptimizerOptions& options, std::vector<PlatformChoice>& involved) {
  const auto is_target = [&](const PlatformChoice& choice) {
    return choice.platform->name() == options.target_platform;
  };
  const auto target = std::ranges::find_if(options.platforms, is_target);
  if (target == options.platforms.end() || std::ranges::any_of(involved, is_target)) return;
  const auto reaches = [&](const PlatformChoice& other) {
    return !target->platform->conversions_from(*other.platform).empty();
  };
  if (std::ranges::any_of(involved, reaches)) involved.emplace_back(*target).may_compute = false;
}

}  // namespace

std::string no_cluster_message(const std::string& kind) {
  return fmt::format("no cluster is set. Give its address with --set {0}.remote=URL, or as {0}.remote in the settings.",
                     kind);
}

Involvement::Involvement(const NodePtr& root, const OptimizerOptions& options) : options_(options) {
  for (const auto& node : post_order(root)) {
    if (const auto* scan = node->as<Scan>()) holders_.insert(scan->table->platform);
    if (const Hints* hints = hints_of(*node)) {
      check_hint(hints->platforms, options);
      hinted_.insert(hinted_.end(), hints->platforms.begin(), hints->platforms.end());
    }
  }
  for (const auto& [id, channel] : options.held_in) holders_.insert(channel.owner);
}

bool Involvement::is_needed(const PlatformChoice& choice) const {
  return choice.preferred || is_named(*choice.platform, hinted_) || holders_.contains(choice.platform->name());
}

std::vector<PlatformChoice> Involvement::optional_clusters() const {
  std::vector<PlatformChoice> clusters;
  std::ranges::copy_if(options_.platforms, std::back_inserter(clusters), [&](const PlatformChoice& choice) {
    return choice.cluster && choice.may_compute && !is_needed(choice);
  });
  return clusters;
}

bool Involvement::has_cluster(bool with_optional) const {
  return std::ranges::any_of(options_.platforms, [&](const PlatformChoice& choice) {
    return choice.cluster && choice.may_compute && (with_optional || is_needed(choice));
  });
}

std::vector<PlatformChoice> Involvement::platforms(const Memo& memo, bool with_optional) const {
  const bool any_embedded_computes =
      std::ranges::any_of(options_.platforms, [](const PlatformChoice& c) { return c.embedded && c.may_compute; });
  const auto is_useful = [&](const PlatformChoice& choice) {
    if (choice.embedded) return choice.is_home || has_work(*choice.platform, memo);
    return choice.may_compute && (choice.cluster ? with_optional : !any_embedded_computes);
  };
  std::vector<PlatformChoice> involved;
  std::ranges::copy_if(options_.platforms, std::back_inserter(involved),
                       [&](const PlatformChoice& choice) { return is_needed(choice) || is_useful(choice); });
  add_target(options_, involved);
  return involved;
}

}  // namespace dalang
