#include "optimizer/optimizer.h"

#include <algorithm>

#include "dalang/plan/custom.h"
#include "optimizer/place/involvement.h"
#include "optimizer/place/join_order.h"
#include "optimizer/place/key_shipping.h"
#include "optimizer/place/mappings.h"
#include "optimizer/place/only_read.h"
#include "optimizer/place/stages.h"
#include "optimizer/rewrite/rules.h"

namespace dalang {
namespace {

/// More rows that come from no table reach a database sooner by its bulk path than in the text of a statement.
constexpr double kMostConstantRows = 1000;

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

/// Whether an embedded platform may run the Extension as it is.
bool runs_here(const Node& node, const OptimizerOptions& options) {
  const std::vector<std::string>& hinted = node.as<Extension>()->hints.platforms;
  return std::ranges::any_of(options.platforms, [&](const PlatformChoice& choice) {
    return choice.embedded && choice.may_compute && (hinted.empty() || is_allowed(choice, hinted)) &&
           !choice.platform->refusal(node);
  });
}

/// Offers what a custom operator's Expansions give.
Mapping expansion_mapping(const OptimizerOptions& options, bool has_cluster) {
  return {"expand", Pattern::of<Extension>(), [&options, has_cluster](const NodePtr& match, MappingContext& context) {
            Nodes expanded;
            for (const auto& implementation : match->as<Extension>()->op->implementations) {
              const auto* expansion = dynamic_cast<const Expansion*>(implementation.get());
              if (expansion == nullptr || (expansion->for_clusters && !has_cluster && runs_here(*match, options)))
                continue;
              if (NodePtr node = expansion->expand(match, context.columns)) expanded.push_back(std::move(node));
            }
            return expanded;
          }};
}

std::vector<Mapping> enabled_mappings(const OptimizerOptions& options, bool has_cluster) {
  std::vector<Mapping> mappings = options.mappings;
  std::ranges::move(partial_aggregation_mappings(), std::back_inserter(mappings));
  std::ranges::move(group_reduction_mappings(), std::back_inserter(mappings));
  std::erase_if(mappings, [&](const Mapping& mapping) { return options.disabled_rules.contains(mapping.name); });
  mappings.push_back(expansion_mapping(options, has_cluster));
  return mappings;
}

struct Found {
  OptimizedPlan plan;
  Price price;
};

/// The search over one set of platforms.
class Search {
 public:
  Search(Plan& plan, Estimator& estimator, const Involvement& involvement, bool with_clusters,
         const OptimizerOptions& options)
      : plan_(plan), estimator_(estimator), options_(options), memo_(estimator), budget_(options.budget) {
    root_ = options.disabled_rules.contains("join_order") ? plan.root
                                                          : add_with_join_orders(plan.root, memo_, estimator, budget_);
    MappingContext context{plan.columns, estimator};
    memo_.inflate(memo_.add(root_), enabled_mappings(options, involvement.has_cluster(with_clusters)), context,
                  budget_);

    platforms_ = involvement.platforms(memo_, with_clusters);
    show_extensions(memo_, platforms_);
    const bool ships_keys = !options.disabled_rules.contains("key_shipping") &&
                            add_key_shipping(memo_, estimator, plan.columns, databases_among(platforms_), budget_);
    const auto needs_control = [](const NodePtr& node) { return is_control(*node); };
    if (ships_keys || std::ranges::any_of(post_order(root_), needs_control))
      platforms_.push_back({&control_platform(), true});
    if (options.rank == 0) residences_ = residences_on_clusters(root_, platforms_, estimator, budget_);
  }

  Found run() {
    // Whether a read is the only one shows only in a whole plan. This ends, since each round closes a conversion.
    while (true) {
      const auto [enumerator, placement] = cheapest();
      Found found{{.logical = plan_.root}, placement.price};
      const size_t closed = closed_.size();
      for (const ExclusiveRead& read : cut_into_stages(placement, *enumerator, memo_, estimator_, found.plan)) {
        if (!is_only_read(found.plan.placed, read.stage, read.slot, options_.platforms))
          closed_.insert(read.conversion);
      }
      if (closed_.size() > closed) continue;
      found.plan.chosen.outputs = plan_.outputs;
      found.plan.chosen.columns = plan_.columns;
      found.plan.placed.exact_search = budget_.exact();
      return found;
    }
  }

 private:
  using Enumerated = std::pair<std::unique_ptr<Enumerator>, Placement>;

  Enumerated enumerate(const Residences& residences) {
    auto enumerator = std::make_unique<Enumerator>(memo_, root_, estimator_, platforms_, budget_, options_,
                                                   Premises{residences, closed_});
    Placement placement = enumerator->cheapest();
    return {std::move(enumerator), std::move(placement)};
  }

  Enumerated cheapest() {
    Enumerated best = enumerate({});
    for (const Residences& residences : residences_) {
      try {
        Enumerated other = enumerate(residences);
        if (other.second.price < best.second.price) best = std::move(other);
      } catch (const QueryError&) {
        continue;  // The cluster cannot compute one of those variables.
      }
    }
    return best;
  }

  Plan& plan_;
  Estimator& estimator_;
  const OptimizerOptions& options_;
  Memo memo_;
  Budget budget_;
  NodePtr root_;
  std::vector<PlatformChoice> platforms_;
  std::vector<Residences> residences_;
  std::set<size_t> closed_;
};

/// A plan with a cluster pays at least for its start and for one stage there.
bool may_beat(const Price& price, const std::vector<PlatformChoice>& clusters, const OptimizerOptions& options) {
  const Pricing pricing(clusters, options.objective);
  for (size_t i = 0; i < clusters.size(); ++i) {
    if (Price{price.displaced} + pricing.of_start(i).price + pricing.of_run(i).price < price) return true;
  }
  return false;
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
  Estimator estimator(plan.root, options);
  const Involvement involvement(plan.root, options);
  const std::vector<PlatformChoice> clusters = involvement.optional_clusters();
  const auto search = [&](bool with_clusters) {
    return Search(plan, estimator, involvement, with_clusters, options).run();
  };
  if (clusters.empty() || options.rank > 0 || options.random_seed != 0) return search(true).plan;

  std::optional<Found> without;
  try {
    without = search(false);
  } catch (const QueryError&) {
    return search(true).plan;
  }
  if (!may_beat(without->price, clusters, options)) return std::move(without->plan);
  Found with = search(true);
  const bool is_better =
      with.price < without->price && std::ranges::any_of(with.plan.placed.stages, &Stage::on_cluster);
  return std::move(is_better ? with.plan : without->plan);
}

}  // namespace dalang
