// From a logical plan to a placed one: rewrite, estimate, inflate, enumerate. See docs/optimizer.md.
#pragma once

#include <set>

#include "dalang/platform/catalog.h"
#include "platform/placed_plan.h"

namespace dalang {

struct PlatformChoice {
  Platform* platform = nullptr;
  bool embedded = false;    ///< If not, it is only considered when it is preferred or has one of the plan's tables.
  bool may_compute = true;  ///< If not, it only scans its own tables.
  bool preferred = false;
};

struct OptimizerOptions {
  std::vector<PlatformChoice> platforms;
  std::vector<std::string> platform_names;  ///< The kinds and names that hints may use, in lower case.
  std::vector<Mapping> mappings;            ///< From plugins.
  /// NULL also stands for a failure.
  std::function<std::vector<Value>(const Exprs&)> evaluate_constants;
  std::function<std::vector<TableStatistics>(const std::vector<TableUse>&)> statistics;

  std::set<std::string> disabled_rules;
  size_t budget = 5000;      ///< How many alternatives the exact search may consider.
  uint64_t random_seed = 0;  ///< If not 0, costs are random, which tests use to reach unusual placements.
};

struct OptimizedPlan {
  NodePtr logical;  ///< After the rewrites.
  /// Its results have the plan's outputs, or those of the Results at its root, in their order.
  PlacedPlan placed;
  std::vector<std::string> fired_rules;  ///< The rewrites that changed the plan.
};

/// The built-in names that `disabled_rules` may hold. It may also hold the name of a plugin's mapping.
std::vector<std::string> optional_rules();

/// Throws QueryError if no allowed platform can run some operator.
OptimizedPlan optimize(Plan plan, const OptimizerOptions& options);

}  // namespace dalang
