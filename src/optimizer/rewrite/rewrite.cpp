#include "optimizer/rewrite/rules.h"

namespace dalang {

std::vector<std::string> rewrite(Plan& plan, const OptimizerOptions& options) {
  std::vector<std::string> fired;
  const auto run = [&](const std::string& name, const std::function<void(Plan&)>& pass) {
    if (options.disabled_rules.contains(name)) return false;
    const std::string before = to_string(plan.root);
    pass(plan);
    try {
      validate(plan.root);
    } catch (const InternalError& error) {
      throw Error(std::string(error.what()) + ", after the rule " + name);
    }
    const bool changed = to_string(plan.root) != before;
    if (changed) fired.push_back(name);
    return changed;
  };

  run("remove_aliases", remove_aliases);
  // With the rule off it still fixes now(), which is a matter of meaning.
  run(options.disabled_rules.contains("simplify_expressions") ? "fix_time" : "simplify_expressions",
      [&](Plan& p) { simplify_expressions(p, options); });
  // A correlated join's domain is its left input, which must be a join and no longer a cross product by then.
  run("push_filters", push_filters);
  const bool decorrelated = run("decorrelate", decorrelate);
  if (decorrelated) run("remove_aliases", remove_aliases);
  if (run("simplify_joins", simplify_joins) || decorrelated) run("push_filters", push_filters);
  run("push_limits", push_limits);
  run("push_into_scans", [&](Plan& p) { push_into_scans(p, options); });
  run("prune_columns", prune_columns);
  run("order_outputs", order_outputs);
  return fired;
}

}  // namespace dalang
