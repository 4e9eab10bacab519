#include "optimizer/replan/checkpoint_cuts.h"

#include <algorithm>

#include "optimizer/estimate/estimator.h"
#include "optimizer/place/pricing.h"
#include "optimizer/replan/checkpoint_choice.h"

namespace dalang {
namespace {

/// Of a shorter stream, another plan would come too late to save much.
constexpr double kLeastStreamMs = 50;
/// An estimate of less confidence may be far outside its own interval.
constexpr double kLeastConfidence = 0.5;
/// The chance that an estimate which misses its interval is so much too high that the stream can be spared.
constexpr double kChanceOfGain = 0.1;

bool is_self_contained(const NodePtr& root) {
  return std::ranges::none_of(post_order(root), [](const NodePtr& node) {
    return node->is<Input>() || node->is<Reuse>() || node->is<Extension>();
  });
}

/// Within a plan, the ids of the columns tell apart what has the same operators.
bool is_copy(const NodePtr& a, const NodePtr& b) {
  return a->op.index() == b->op.index() && std::ranges::equal(a->columns, b->columns, {}, &Column::id, &Column::id) &&
         std::ranges::equal(a->inputs, b->inputs, is_copy);
}

/// Makes `part` a fragment of its own, whose rows the other reads from one more input.
Fragment take_part(Fragment& fragment, const NodePtr& part) {
  Fragment taken{.root = part, .estimated_rows = fragment.estimates.at(part.get()).rows};
  const NodePtr input = make_node(Input{fragment.inputs.size(), part->columns});
  for (const auto& node : post_order(part)) taken.estimates.insert(fragment.estimates.extract(node.get()));
  fragment.inputs.push_back(
      {.columns = part->columns, .channel = Channel::table(), .estimated_rows = taken.estimated_rows});
  fragment.estimates[input.get()].rows = taken.estimated_rows;

  std::map<const Node*, NodePtr> changed{{part.get(), input}};
  for (const auto& node : post_order(fragment.root)) {
    Nodes inputs = node->inputs;
    for (auto& each : inputs) {
      if (const auto found = changed.find(each.get()); found != changed.end()) each = found->second;
    }
    if (inputs == node->inputs) continue;
    const NodePtr& copy = changed[node.get()] = make_node(node->op, std::move(inputs), node->columns);
    if (const auto estimate = fragment.estimates.extract(node.get()))
      fragment.estimates[copy.get()] = estimate.mapped();
  }
  fragment.root = changed.at(fragment.root.get());
  return taken;
}

void add_charge(const Charge& charge, Stage& stage) {
  double& of_its_work = stage.work_ms.at(static_cast<size_t>(charge.work));
  of_its_work = std::max(of_its_work + charge.calibrated_ms, 0.0);
  stage.estimated_ms = std::max(stage.estimated_ms + charge.price.ms, 0.0);
}

class CheckpointCutter {
 public:
  CheckpointCutter(OptimizedPlan& plan, const OptimizerOptions& options, bool forced)
      : plan_(plan), stages_(plan.placed.stages), options_(options), forced_(forced) {}

  /// Makes one cut in the stage, if any is worth it. The new stage takes its place, and it moves up by one.
  bool cut_in(size_t index) {
    const Stage& stage = stages_[index];
    if (stage.loop || !choice_of(stage).embedded) return false;
    for (const auto& node : post_order(stage.fragment.root)) {
      for (size_t side = 0; side < 2 && node->is<Join>(); ++side) {
        const auto at_stake = streaming_ms(stage, node->inputs[1 - side]);
        if (!at_stake || (!forced_ && *at_stake < kLeastStreamMs)) continue;
        if (try_cut(index, node->inputs[side], *at_stake)) return true;
      }
    }
    return false;
  }

 private:
  /// What holding rows between two stages of a platform adds to each of them.
  struct Holding {
    std::vector<Charge> of_producer;
    Charge of_reader;
  };

  PlatformChoice choice_of(const Stage& stage) const {
    const auto found = std::ranges::find(options_.platforms, stage.platform, &PlatformChoice::platform);
    return found != options_.platforms.end() ? *found : PlatformChoice{};
  }

  /// The time of the databases' stages that stream into the node and are not reduced to keys yet, if there are any.
  std::optional<double> streaming_ms(const Stage& stage, const NodePtr& root) const {
    std::optional<double> ms;
    for (const auto& node : post_order(root)) {
      if (!node->is<Input>()) continue;
      const size_t index = stage.producers[node->as<Input>()->slot];
      const Stage& producer = stages_[index];
      if (producer.held || !plan_.origins[index].recalled || is_control(*producer.fragment.root)) continue;
      if (!choice_of(producer).embedded) ms = ms.value_or(0) + producer.estimated_ms;
    }
    return ms;
  }

  static std::optional<Holding> price_holding(const Pricing& pricing, const Platform& platform, const Shipment& rows) {
    const auto convert = [&](const Channel& from, const Channel& to) -> std::optional<Charge> {
      const auto& all = pricing.conversions();
      const auto found = std::ranges::find_if(all, [&](const Conversion& c) { return c.from == from && c.to == to; });
      return found != all.end() ? pricing.of_conversion(found - all.begin(), rows) : std::nullopt;
    };
    const auto out = convert(Channel::output_of(platform.name()), Channel::stream());
    const auto hold = convert(Channel::stream(), Channel::table());
    const auto in = convert(Channel::table(), Channel::input_of(platform.name()));
    return out && hold && in ? std::optional(Holding{{pricing.of_run(0), *out, *hold}, *in}) : std::nullopt;
  }

  bool try_cut(size_t index, const NodePtr& part, double at_stake_ms) {
    Stage& reader = stages_[index];
    if (!is_self_contained(part) || !reader.fragment.estimates.contains(part.get())) return false;
    const Nodes chosen = post_order(plan_.chosen.root);
    const auto origin = std::ranges::find_if(chosen, [&](const NodePtr& node) { return is_copy(node, part); });
    if (origin == chosen.end()) return false;
    if (!estimator_) estimator_.emplace(plan_.chosen.root, options_);

    // The plan was made for the estimate of whichever join order came first.
    Profile profile = estimator_->profile(*origin);
    const double placed_rows = reader.fragment.estimates.at(part.get()).rows;
    if (profile.rows.expected > 0)
      profile.resize(profile.rows * Cardinality::exact(placed_rows / profile.rows.expected));
    const Cardinality rows = profile.rows;
    const double few = checkpoint_around(rows.expected).low;
    const bool may_be_few = few > 1 && (rows.low < few || rows.confidence < kLeastConfidence);
    if (!forced_ && !may_be_few) return false;

    const std::vector platforms{choice_of(reader)};
    const Pricing pricing(platforms, options_.objective);
    const auto holding = price_holding(pricing, *reader.platform,
                                       {part->columns, rows.expected, rows.expected * estimator_->row_bytes(*origin)});
    if (!holding) return false;
    Price price = holding->of_reader.price;
    for (const Charge& charge : holding->of_producer) price = price + charge.price;
    if (!forced_ && price.ms > (1 - rows.confidence) * kChanceOfGain * at_stake_ms) return false;

    Stage stage{.platform = reader.platform, .fragment = take_part(reader.fragment, part), .held = true, .rows = rows};
    for (const Charge& charge : holding->of_producer) add_charge(charge, stage);
    add_charge(holding->of_reader, reader);
    move_charges(*origin, pricing, reader, stage);
    plan_.placed.estimated_ms += price.ms;
    plan_.placed.estimated_cost += price.value;
    insert_before(index, std::move(stage), {*origin, *origin, std::make_shared<const Profile>(std::move(profile))});
    return true;
  }

  void move_charges(const NodePtr& root, const Pricing& pricing, Stage& from, Stage& to) {
    Estimator& estimator = estimator_.value();
    for (const auto& node : post_order(root)) {
      std::optional<Charge> least;
      for (const Method& method : to.platform->methods(node, estimator)) {
        const Charge charge = pricing.of_method(0, *node, method, estimator.rows(node).expected);
        if (!least || charge.price < least->price) least = charge;
      }
      if (!least) continue;
      add_charge(*least, to);
      add_charge(*least * -1, from);
    }
  }

  /// The stage fills the last input of the one that has that index now.
  void insert_before(size_t index, Stage stage, StageOrigin origin) {
    const auto shift = [&](size_t& other) { other += other >= index ? 1 : 0; };
    for (Stage& other : stages_) {
      std::ranges::for_each(other.producers, shift);
      if (other.loop) shift(*other.loop);
    }
    for (PlacedResult& result : plan_.placed.results) shift(result.stage);
    stages_[index].producers.push_back(index);
    const auto position = static_cast<std::ptrdiff_t>(index);
    stages_.insert(stages_.begin() + position, std::move(stage));
    plan_.origins.insert(plan_.origins.begin() + position, std::move(origin));
  }

  OptimizedPlan& plan_;
  std::vector<Stage>& stages_;
  const OptimizerOptions& options_;
  const bool forced_;
  std::optional<Estimator> estimator_;  ///< Most plans do not need it.
};

}  // namespace

void cut_for_checkpoints(OptimizedPlan& plan, const OptimizerOptions& options, bool forced) {
  CheckpointCutter cutter(plan, options, forced);
  for (size_t i = 0; i < plan.placed.stages.size(); ++i) {
    while (cutter.cut_in(i)) ++i;
  }
}

}  // namespace dalang
