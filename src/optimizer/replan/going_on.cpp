#include "optimizer/replan/going_on.h"

#include <algorithm>
#include <limits>

#include "optimizer/estimate/estimator.h"
#include "optimizer/place/conversion_graph.h"
#include "optimizer/place/pricing.h"

namespace dalang {
namespace {

/// A running stage is taken to have done no more than this, since its rows and its time may both be underestimated.
constexpr double kMostDoneByRows = 0.9;
constexpr double kMostDoneByTime = 0.5;
constexpr Price kImpossible{.value = std::numeric_limits<double>::infinity(),
                            .ms = std::numeric_limits<double>::infinity()};

class Repricer {
 public:
  Repricer(const OptimizedPlan& plan, const Standing& standing, const OptimizerOptions& options)
      : plan_(plan),
        stages_(plan.placed.stages),
        standing_(standing),
        platforms_(involved(plan.placed, options)),
        pricing_(platforms_, options.objective),
        graph_(pricing_.conversions()),
        estimator_(plan.chosen.root, options) {
    for (const StageOrigin& origin : plan.origins) outputs_.push_back(origin.profile);
  }

  /// Stages are taken in their order.
  Price price(size_t index) {
    const Stage& stage = stages_[index];
    const NodePtr& root = stage.fragment.root;
    if (const auto rows = seen_rows(index))
      outputs_[index] = std::make_shared<const Profile>(with_true_rows(*outputs_[index], *rows));
    if (standing_.stages[index].complete) return {};
    if (is_control(*root)) return fetching(index) * runs(stage);

    if (estimate_nodes(stage)) outputs_[index] = estimator_.shared_profile(root);
    const size_t platform =
        std::ranges::find(platforms_, stage.platform, &PlatformChoice::platform) - platforms_.begin();
    std::set<const Node*> shared;
    Price each_run = operators(stage.fragment, root, platform, shared) +
                     conversion(Channel::output_of(stage.platform->name()), stage.fragment.output, index) +
                     fetching(index);
    Price once;
    each_run = each_run + pricing_.of_run(platform).price;
    for (size_t slot = 0; slot < stage.producers.size(); ++slot) {
      const FragmentInput& input = stage.fragment.inputs[slot];
      const size_t producer = stage.producers[slot];
      each_run = each_run + conversion(input.channel, Channel::input_of(stage.platform->name()), producer);
      if (input.channel.owner.empty() || (input.lasting && standing_.stages[index].started)) continue;
      Price& upload = input.lasting ? once : each_run;
      const Channel from = input.direct ? stages_[producer].fragment.output : Channel::table();
      upload = upload + conversion(from, input.channel, producer);
    }
    const Price whole = once + each_run * runs(stage);
    return whole * (1 - share_done(index, whole));
  }

 private:
  static std::vector<PlatformChoice> involved(const PlacedPlan& plan, const OptimizerOptions& options) {
    std::vector<PlatformChoice> platforms = options.platforms;
    std::erase_if(platforms, [&](const PlatformChoice& choice) {
      return std::ranges::none_of(plan.stages, [&](const Stage& stage) {
        return stage.platform == choice.platform || stage.fragment.output.owner == choice.platform->name();
      });
    });
    return platforms;
  }

  std::optional<int64_t> seen_rows(size_t index) const {
    const Stage& stage = stages_[index];
    const StageStanding& own = standing_.stages[index];
    if (!stage.loop) return own.complete && own.counted ? std::optional(own.rows) : std::nullopt;
    const auto* variable = stage.fragment.root->as<LoopVariable>();
    if (variable == nullptr || variable->kind == LoopVariable::Kind::Iteration) return std::nullopt;
    if (!standing_.loop || standing_.loop->stage != stage.loop) {
      const size_t first_value = stages_[*stage.loop].producers[variable->variable];
      const bool is_known = variable->kind == LoopVariable::Kind::Current && !stages_[first_value].loop;
      return is_known ? seen_rows(first_value) : std::nullopt;
    }
    const int64_t current = standing_.loop->current[variable->variable].count().value();
    if (variable->kind == LoopVariable::Kind::Current) return current;
    return current + standing_.loop->history[variable->variable]->rows();
  }

  /// Returns whether the stage's rows follow from any that were seen. All else keeps the estimate that it was placed
  /// with.
  bool estimate_nodes(const Stage& stage) {
    std::set<const Node*> affected;
    for (const auto& node : post_order(stage.fragment.root)) {
      const auto placed = stage.fragment.estimates.find(node.get());
      if (const auto* input = node->as<Input>()) {
        const size_t producer = stage.producers[input->slot];
        estimator_.assign(node, outputs_[producer]);
        if (outputs_[producer] != plan_.origins[producer].profile) affected.insert(node.get());
      } else if (std::ranges::any_of(node->inputs, [&](const NodePtr& in) { return affected.contains(in.get()); })) {
        affected.insert(node.get());
      } else if (placed != stage.fragment.estimates.end()) {
        Profile profile = estimator_.profile(node);
        profile.resize(Cardinality::exact(placed->second.rows));
        estimator_.assign(node, std::make_shared<const Profile>(std::move(profile)));
      }
    }
    return affected.contains(stage.fragment.root.get());
  }

  /// A table that was placed as looked up stays so, since its platform writes the query that way.
  std::vector<Method> methods(const Fragment& fragment, const NodePtr& node, size_t platform) {
    std::vector<Method> all = platforms_[platform].platform->methods(node, estimator_);
    std::vector<Method> placed;
    std::ranges::copy_if(all, std::back_inserter(placed), [&](const Method& method) {
      if (!method.looked_up_input) return false;
      const auto scan = fragment.estimates.find(node->inputs[*method.looked_up_input].get());
      return scan != fragment.estimates.end() && scan->second.uses_index;
    });
    return placed.empty() ? all : placed;
  }

  /// Each takes the cheapest of those methods, since an engine plans its own stage for the rows that it gets.
  Price operators(const Fragment& fragment, const NodePtr& node, size_t platform, std::set<const Node*>& shared) {
    if (node->is<Input>() || !shared.insert(node.get()).second) return {};
    std::vector<Price> inputs;
    for (const auto& input : node->inputs) inputs.push_back(operators(fragment, input, platform, shared));
    Price least = kImpossible;
    for (const Method& method : methods(fragment, node, platform)) {
      Price price = pricing_.of_method(platform, *node, method, estimator_.rows(node).expected).price;
      for (size_t i = 0; i < inputs.size(); ++i) {
        if (method.looked_up_input != i) price = price + inputs[i];
      }
      if (price.value < least.value) least = price;
    }
    return least;
  }

  /// Of the way from the stage's first channel to this process, if a reader needs that.
  Price fetching(size_t index) const {
    const auto readers = plan_.placed.readers_of(index);
    const bool stays = !readers.empty() && std::ranges::all_of(readers, &FragmentInput::direct);
    return stays ? Price{} : conversion(stages_[index].fragment.output, Channel::stream(), index);
  }

  /// It may take several steps.
  Price conversion(const Channel& from, const Channel& to, size_t producer) const {
    if (from == to) return {};
    const Profile& profile = *outputs_[producer];
    double row_bytes = 0;
    for (const auto& [id, column] : profile.columns) row_bytes += column.bytes;
    const double rows = profile.rows.expected;
    const auto price = [&](size_t step) {
      const auto charge =
          pricing_.of_conversion(step, {stages_[producer].fragment.root->columns, rows, rows * row_bytes});
      return charge ? charge->price : kImpossible;
    };
    const auto& conversions = pricing_.conversions();
    const auto is_it = [&](const Conversion& edge) { return edge.from == from && edge.to == to; };
    if (const auto found = std::ranges::find_if(conversions, is_it); found != conversions.end()) {
      return price(found - conversions.begin());
    }
    const auto way = graph_.minimum_tree(from, {{to}}, price, false);
    return way ? way->price : Price{};
  }

  double runs(const Stage& stage) const {
    if (!stage.loop) return 1;
    const Stage& driver = stages_[*stage.loop];
    const Loop& loop = *driver.fragment.root->as<Loop>();
    if (standing_.loop && standing_.loop->stage == stage.loop) return iterations_left(loop, standing_.loop->iterations);
    return std::max(1.0, loop.expected_iterations) * runs(driver);
  }

  double share_done(size_t index, const Price& whole) const {
    const StageStanding& own = standing_.stages[index];
    if (stages_[index].loop || !own.started) return 0;
    const double by_rows = static_cast<double>(own.rows) / std::max(outputs_[index]->rows.expected, 1.0);
    return std::max(std::min(by_rows, kMostDoneByRows),
                    std::min(own.busy_ms / std::max(whole.ms, 1.0), kMostDoneByTime));
  }

  const OptimizedPlan& plan_;
  const std::vector<Stage>& stages_;
  const Standing& standing_;
  const std::vector<PlatformChoice> platforms_;
  const Pricing pricing_;
  const ConversionGraph graph_;
  Estimator estimator_;
  std::vector<std::shared_ptr<const Profile>> outputs_;  ///< By stage.
};

}  // namespace

Price price_of_going_on(const OptimizedPlan& plan, const Standing& standing, const std::vector<Fate>& fates,
                        const OptimizerOptions& options) {
  Repricer repricer(plan, standing, options);
  Price total;
  for (size_t i = 0; i < fates.size(); ++i) {
    if (fates[i] != Fate::Unneeded) total = total + repricer.price(i);
  }
  return total;
}

}  // namespace dalang
