// From a logical plan to a placed one: rewrite, estimate, inflate, enumerate. See docs/optimizer.md.
#pragma once

#include <set>

#include "dalang/platform/catalog.h"
#include "dalang/platform/objective.h"
#include "platform/placed_plan.h"

namespace dalang {

struct Profile;

struct PlatformChoice {
  Platform* platform = nullptr;
  bool embedded = false;    ///< If not, it is only considered when it is preferred or has one of the plan's tables.
  bool may_compute = true;  ///< If not, it only scans its own tables.
  bool preferred = false;
  std::string identity;  ///< Its kind and address, by which cost profiles and run logs know it.
  Calibration calibration;
  std::map<Work, double> corrections;  ///< Factors on its calibrated times, learned from earlier runs.
  /// It is considered, with or without a table, for a plan that would take longer than its start does.
  bool cluster = false;
  /// It is always considered, since some embedded platform must hand shared rows on, and make the keys that are sent.
  bool is_home = false;
  bool started = false;  ///< The job pays for its start whatever the plan is.
  /// The job has read its database under an earlier plan, or has a transaction there.
  bool in_use = false;
};

/// What is known of a node from having run it, or some of it.
struct Observation {
  std::optional<Cardinality> rows;
  std::optional<double> call_ns;  ///< Of an Extension's function.
};

struct OptimizerOptions {
  std::vector<PlatformChoice> platforms;
  std::vector<std::string> platform_names;   ///< The kinds and names that hints may use, in lower case.
  std::vector<std::string> absent_clusters;  ///< The kinds among them for which no cluster is set.
  std::vector<Mapping> mappings;             ///< From plugins.
  /// NULL also stands for a failure.
  std::function<std::vector<Value>(const Exprs&)> evaluate_constants;
  std::function<std::vector<TableStatistics>(const std::vector<TableUse>&)> statistics;

  // Each of these may be empty.
  std::function<std::vector<std::optional<Cardinality>>(const std::vector<FilterProbe>&)> probe;
  /// What earlier runs showed of a node, for which the statistics give `guess`. It is asked about inputs first.
  std::function<Observation(const NodePtr& node, const Cardinality& guess)> recall;
  /// Runs an Extension on a bounded sample of its input, which has about `input` rows, if that is worth its time.
  std::function<Observation(const NodePtr& node, const Cardinality& input)> try_function;
  CostModel objective;  ///< Empty is time.
  /// The platform that can store the one result in its own database, which is where it is wanted.
  std::string writing_platform;
  /// The same platform, even if it may not compute or another is preferred. A direct channel may take the result there.
  std::string target_platform;

  std::map<int, std::shared_ptr<const Profile>> held;  ///< Of the plan's Held rows, by id.
  std::map<int, Channel> held_in;                      ///< For those of them that are with a platform.

  std::set<std::string> disabled_rules;
  size_t budget = 5000;      ///< How many alternatives the exact search may consider.
  uint64_t random_seed = 0;  ///< If not 0, costs are random, which tests use to reach unusual placements.
  size_t rank = 0;           ///< How many of the cheapest distinct placements to pass over, as far as there are others.
};

/// What a stage computes.
struct StageOrigin {
  /// The node of OptimizedPlan::chosen for which its rows can stand. Null if it only makes keys to send elsewhere.
  NodePtr chosen;
  /// The node that OptimizerOptions::recall was asked about for its rows. Null if they are reduced to keys from
  /// elsewhere, or are such keys.
  NodePtr recalled;
  std::shared_ptr<const Profile> profile;
};

struct OptimizedPlan {
  NodePtr logical;  ///< After the rewrites.
  /// Its results have the plan's outputs, or those of the Results at its root, in their order.
  PlacedPlan placed;
  /// The logical plan with the alternatives that were chosen and the hints, but without any sending of keys.
  Plan chosen;
  std::vector<StageOrigin> origins;      ///< By stage.
  std::vector<std::string> fired_rules;  ///< The rewrites that changed the plan.
};

/// The built-in names that `disabled_rules` may hold. It may also hold the name of a plugin's mapping.
std::vector<std::string> optional_rules();

/// Says which setting gives a cluster of that kind.
std::string no_cluster_message(const std::string& kind);

/// Throws QueryError if no allowed platform can run some operator.
OptimizedPlan optimize(Plan plan, const OptimizerOptions& options);
/// The same without the rewrites, for a plan that has had them.
OptimizedPlan place(Plan plan, const OptimizerOptions& options);

}  // namespace dalang
