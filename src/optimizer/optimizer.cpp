#include "optimizer/optimizer.h"

#include <algorithm>

#include "optimizer/place/join_order.h"
#include "optimizer/place/mappings.h"
#include "optimizer/place/stages.h"
#include "optimizer/rewrite/rules.h"

namespace dalang {
namespace {

/// A database that has none of the plan's tables is left alone, unless the user asks for it.
std::vector<PlatformChoice> involved_platforms(const NodePtr& root, const std::vector<PlatformChoice>& platforms) {
  std::set<std::string> holders;
  for (const auto& node : post_order(root)) {
    if (const auto* scan = node->as<Scan>()) holders.insert(scan->table->platform);
  }
  const bool embedded_computes =
      std::ranges::any_of(platforms, [](const PlatformChoice& c) { return c.embedded && c.may_compute; });
  std::vector<PlatformChoice> involved;
  std::ranges::copy_if(platforms, std::back_inserter(involved), [&](const PlatformChoice& choice) {
    return choice.embedded || choice.preferred || holders.contains(choice.platform->name()) ||
           (choice.may_compute && !embedded_computes);
  });
  return involved;
}

std::vector<Mapping> enabled_mappings(const OptimizerOptions& options) {
  std::vector<Mapping> mappings = options.mappings;
  std::ranges::move(partial_aggregation_mappings(), std::back_inserter(mappings));
  std::ranges::move(group_reduction_mappings(), std::back_inserter(mappings));
  std::erase_if(mappings, [&](const Mapping& mapping) { return options.disabled_rules.contains(mapping.name); });
  return mappings;
}

}  // namespace

std::vector<std::string> optional_rules() {
  return {"simplify_expressions", "push_filters", "simplify_joins",      "push_limits",    "push_into_scans",
          "prune_columns",        "join_order",   "partial_aggregation", "group_reduction"};
}

OptimizedPlan optimize(Plan plan, const OptimizerOptions& options) {
  OptimizedPlan result;
  result.fired_rules = rewrite(plan, options);
  result.logical = plan.root;

  Estimator estimator(plan.root, options);
  Memo memo(estimator);
  Budget budget(options.budget);
  const NodePtr root = options.disabled_rules.contains("join_order")
                           ? plan.root
                           : add_with_join_orders(plan.root, memo, estimator, budget);
  MappingContext context{plan.columns, estimator};
  memo.inflate(memo.add(root), enabled_mappings(options), context, budget);

  Enumerator enumerator(memo, estimator, involved_platforms(root, options.platforms), budget, options.random_seed);
  result.placed = cut_into_stages(enumerator.cheapest(root), enumerator, memo, estimator);
  result.placed.exact_search = budget.exact();
  return result;
}

}  // namespace dalang
