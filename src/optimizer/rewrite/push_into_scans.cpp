#include <algorithm>

#include "dalang/plan/effects.h"
#include "optimizer/rewrite/rules.h"

namespace dalang {

void push_into_scans(Plan& plan, const OptimizerOptions& options) {
  plan.root = transform(plan.root, [&](const NodePtr& node) {
    const auto* filter = node->as<Filter>();
    if (filter == nullptr || !node->inputs[0]->is<Scan>()) return node;
    Scan scan = *node->inputs[0]->as<Scan>();
    Platform& platform = *std::ranges::find_if(options.platforms, [&](const PlatformChoice& choice) {
                            return choice.platform->name() == scan.table->platform;
                          })->platform;
    Exprs rest;
    for (const auto& predicate : filter->predicates) {
      Scan alone = scan;
      alone.filters = {predicate};
      const bool may_move = rest.empty() || is_harmless(*predicate);
      (may_move && !platform.refusal(*make_node(std::move(alone))) ? scan.filters : rest).push_back(predicate);
    }
    return make_filter(std::move(rest), make_node(std::move(scan)));
  });
}

}  // namespace dalang
