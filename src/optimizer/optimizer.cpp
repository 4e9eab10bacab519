#include "optimizer/optimizer.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/plan/custom.h"
#include "dalang/text.h"
#include "optimizer/place/join_order.h"
#include "optimizer/place/key_shipping.h"
#include "optimizer/place/mappings.h"
#include "optimizer/place/stages.h"
#include "optimizer/rewrite/rules.h"

namespace dalang {
namespace {

/// More rows that come from no table reach a database sooner by its bulk path than in the text of a statement.
constexpr double kMostConstantRows = 1000;

/// The names in the plan's hints. Throws QueryError for one that is not known.
std::vector<std::string> hinted_platforms(const Nodes& nodes, const std::vector<std::string>& known) {
  std::vector<std::string> names;
  for (const auto& node : nodes) {
    if (const Hints* hints = hints_of(*node))
      names.insert(names.end(), hints->platforms.begin(), hints->platforms.end());
  }
  for (const auto& name : names) {
    if (std::ranges::count(known, to_lower(name)) > 0) continue;
    throw QueryError(fmt::format("a hint names the unknown platform \"{}\".{} The kinds and attached names are {}.",
                                 printable(name), did_you_mean(name, known), join(known, ", ")));
  }
  return names;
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

/// A database that has none of the plan's tables is left alone, unless the user asks for it. So is an embedded
/// platform with nothing to do, after the first.
std::vector<PlatformChoice> involved_platforms(const NodePtr& root, const Memo& memo, const OptimizerOptions& options) {
  const Nodes nodes = post_order(root);
  std::set<std::string> holders;
  for (const auto& node : nodes) {
    if (const auto* scan = node->as<Scan>()) holders.insert(scan->table->platform);
  }
  const std::vector<std::string> hinted = hinted_platforms(nodes, options.platform_names);
  std::vector<PlatformChoice> involved;
  const bool any_embedded_computes =
      std::ranges::any_of(options.platforms, [](const PlatformChoice& c) { return c.embedded && c.may_compute; });
  bool embedded_involved = false;
  for (const PlatformChoice& choice : options.platforms) {
    const bool asked_for = choice.preferred || is_named(*choice.platform, hinted);
    const bool is_first = !embedded_involved && (choice.may_compute || &choice == options.platforms.data());
    const bool useful =
        choice.embedded ? is_first || has_work(*choice.platform, memo) : choice.may_compute && !any_embedded_computes;
    if (!asked_for && !useful && !holders.contains(choice.platform->name())) continue;
    involved.push_back(choice);
    embedded_involved |= choice.embedded && choice.may_compute;
  }
  return involved;
}

void show_extensions(const Memo& memo, const std::vector<PlatformChoice>& platforms) {
  Nodes extensions;
  for (const Group& group : memo.groups()) {
    std::ranges::copy_if(group.alternatives, std::back_inserter(extensions),
                         [](const NodePtr& node) { return node->is<Extension>(); });
  }
  if (extensions.empty()) return;
  for (const PlatformChoice& choice : platforms) choice.platform->foresee(extensions);
}

std::set<std::string> databases_among(const std::vector<PlatformChoice>& platforms) {
  std::set<std::string> names;
  for (const PlatformChoice& choice : platforms) {
    if (!choice.embedded && choice.may_compute) names.insert(choice.platform->name());
  }
  return names;
}

/// Offers what a custom operator's Expansions give.
Mapping expansion_mapping() {
  return {"expand", Pattern::of<Extension>(), [](const NodePtr& match, MappingContext& context) {
            Nodes expanded;
            for (const auto& implementation : match->as<Extension>()->op->implementations) {
              const auto* expansion = dynamic_cast<const Expansion*>(implementation.get());
              NodePtr node = expansion != nullptr ? expansion->expand(match, context.columns) : nullptr;
              if (node) expanded.push_back(std::move(node));
            }
            return expanded;
          }};
}

std::vector<Mapping> enabled_mappings(const OptimizerOptions& options) {
  std::vector<Mapping> mappings = options.mappings;
  std::ranges::move(partial_aggregation_mappings(), std::back_inserter(mappings));
  std::ranges::move(group_reduction_mappings(), std::back_inserter(mappings));
  std::erase_if(mappings, [&](const Mapping& mapping) { return options.disabled_rules.contains(mapping.name); });
  mappings.push_back(expansion_mapping());
  return mappings;
}

/// The one stage on the writing platform, whatever it costs, if that has all the plan's tables and can run it exactly.
std::optional<OptimizedPlan> place_where_written(const Plan& plan, OptimizerOptions options) {
  if (options.writing_platform.empty() || options.rank > 0 || options.random_seed != 0) return std::nullopt;
  bool scans = false;
  for (const auto& node : post_order(plan.root)) {
    if (!node->inputs.empty() || node->is<Values>()) continue;
    if (!node->is<Scan>() || node->as<Scan>()->table->platform != options.writing_platform) return std::nullopt;
    scans = true;
  }
  for (PlatformChoice& choice : options.platforms)
    choice.preferred = choice.platform->name() == options.writing_platform;
  OptimizedPlan placed = place(plan, options);
  const std::vector<Stage>& stages = placed.placed.stages;
  if (stages.size() > 1 || stages[0].platform->name() != options.writing_platform) return std::nullopt;
  const auto is_small = [](const auto& estimate) { return estimate.second.rows <= kMostConstantRows; };
  if (!scans && !std::ranges::all_of(stages[0].fragment.estimates, is_small)) return std::nullopt;
  return placed;
}

}  // namespace

std::vector<std::string> optional_rules() {
  return {"simplify_expressions", "push_filters", "simplify_joins",      "push_limits",     "push_into_scans",
          "prune_columns",        "join_order",   "partial_aggregation", "group_reduction", "key_shipping"};
}

OptimizedPlan optimize(Plan plan, const OptimizerOptions& options) {
  std::vector<std::string> fired_rules = rewrite(plan, options);
  std::optional<OptimizedPlan> in_place = place_where_written(plan, options);
  OptimizedPlan result = in_place ? *std::move(in_place) : place(std::move(plan), options);
  result.fired_rules = std::move(fired_rules);
  return result;
}

OptimizedPlan place(Plan plan, const OptimizerOptions& options) {
  OptimizedPlan result;
  result.logical = plan.root;

  Estimator estimator(plan.root, options);
  Memo memo(estimator);
  Budget budget(options.budget);
  const NodePtr root = options.disabled_rules.contains("join_order")
                           ? plan.root
                           : add_with_join_orders(plan.root, memo, estimator, budget);
  MappingContext context{plan.columns, estimator};
  memo.inflate(memo.add(root), enabled_mappings(options), context, budget);

  std::vector<PlatformChoice> platforms = involved_platforms(root, memo, options);
  show_extensions(memo, platforms);
  const bool ships_keys = !options.disabled_rules.contains("key_shipping") &&
                          add_key_shipping(memo, estimator, plan.columns, databases_among(platforms), budget);
  const auto needs_control = [](const NodePtr& node) { return is_control(*node); };
  if (ships_keys || std::ranges::any_of(post_order(root), needs_control))
    platforms.push_back({&control_platform(), true});

  Enumerator enumerator(memo, root, estimator, std::move(platforms), budget, options);
  cut_into_stages(enumerator.cheapest(), enumerator, memo, estimator, result);
  result.chosen.outputs = std::move(plan.outputs);
  result.chosen.columns = plan.columns;
  result.placed.exact_search = budget.exact();
  return result;
}

}  // namespace dalang
