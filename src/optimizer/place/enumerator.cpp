// Dynamic programming over the memo. For each group and platform, a frontier keeps the candidates that could still be
// part of the best plan. A shared node is chosen last, once it is known which platforms read it.
#include "optimizer/place/enumerator.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "dalang/plan/properties.h"
#include "dalang/text.h"

namespace dalang {
namespace {

std::vector<Conversion> all_conversions(const std::vector<PlatformChoice>& platforms) {
  std::vector<Conversion> conversions = ConversionGraph::local_conversions();
  for (const auto& choice : platforms)
    std::ranges::move(choice.platform->conversions(), std::back_inserter(conversions));
  return conversions;
}

/// A candidate that stands for `inner` at a further price.
Candidate wrapped(const CandidatePtr& inner, double ms) {
  Candidate outer{.inputs = {inner}, .price = {0, ms}};
  outer.include(*inner);
  return outer;
}

}  // namespace

Enumerator::Enumerator(const Memo& memo, Estimator& estimator, std::vector<PlatformChoice> platforms, Budget& budget,
                       uint64_t random_seed)
    : memo_(memo),
      estimator_(estimator),
      platforms_(std::move(platforms)),
      graph_(all_conversions(platforms_)),
      budget_(budget) {
  if (platforms_.size() > 64) throw QueryError("a query can use at most 64 platforms.");
  if (random_seed != 0) random_.emplace(random_seed);
  for (const auto& choice : platforms_) {
    names_.push_back(choice.platform->name());
    rates_.push_back(choice.platform->rates());
    startup_ms_.push_back(random_ ? 0 : rates_.back().startup_ms);
    has_preference_ |= choice.preferred;
  }
}

double Enumerator::perturbed(double ms) { return random_ ? static_cast<double>((*random_)() % 1000) : ms; }

void Enumerator::keep(Frontier& frontier, Candidate candidate) {
  if (!frontier.add(std::move(candidate), startup_ms_)) budget_.give_up();
}

std::optional<std::string> Enumerator::obstacle(const Node& node, size_t platform) const {
  if (const auto* scan = node.as<Scan>()) {
    if (scan->table->platform != names_[platform]) return "it does not have the table";
  } else if (!platforms_[platform].may_compute) {
    return "it is not among the platforms that may compute";
  }
  return platforms_[platform].platform->refusal(node);
}

std::optional<ConversionTree> Enumerator::tree(const NodePtr& node, size_t from, const std::vector<Receiver>& to,
                                               bool keep_order) const {
  const double rows = estimator_.rows(node).expected;
  return graph_.minimum_tree(Channel::output_of(names_[from]), to,
                             {node->columns, rows, rows * estimator_.row_bytes(node)}, keep_order);
}

std::optional<ConversionTree> Enumerator::route(const NodePtr& node, size_t from, const std::vector<size_t>& to,
                                                bool shared) const {
  std::vector<Receiver> receivers;
  receivers.reserve(to.size());
  for (size_t platform : to) receivers.push_back({Channel::input_of(names_[platform]), shared});
  return tree(node, from, receivers, !shared && is_ordered(*node));
}

Enumerator::Choices& Enumerator::choices(const NodePtr& node) {
  const Group& group = memo_.group_of(node);
  if (const auto found = choices_.find(&group); found != choices_.end()) return found->second;
  Choices result{std::vector<Frontier>(platforms_.size()), std::vector<std::optional<Frontier>>(platforms_.size())};
  for (const auto& alternative : group.alternatives) {
    for (size_t platform = 0; platform < platforms_.size(); ++platform) {
      if (!obstacle(*alternative, platform)) add_candidates(alternative, platform, result.on[platform]);
    }
  }
  return choices_[&group] = std::move(result);
}

const Frontier& Enumerator::arrivals(const NodePtr& node, size_t platform) {
  Choices& known = choices(node);
  if (known.arriving_at[platform]) return *known.arriving_at[platform];
  Frontier frontier;
  for (size_t from = 0; from < platforms_.size(); ++from) {
    if (known.on[from].candidates().empty()) continue;
    const auto way = from == platform ? ConversionTree{} : route(node, from, {platform}, false);
    if (!way) continue;
    const double ms = from == platform ? 0 : perturbed(way->ms) / (random_ ? 4 : 1);
    for (const auto& candidate : known.on[from].candidates()) keep(frontier, wrapped(candidate, ms));
  }
  return *(known.arriving_at[platform] = std::move(frontier));
}

void Enumerator::add_candidates(const NodePtr& node, size_t platform, Frontier& into) {
  // Of the methods that need the same inputs, only the cheapest matters.
  std::map<std::optional<size_t>, double> cheapest;
  for (const Method& method : platforms_[platform].platform->methods(node, estimator_)) {
    const double ms = perturbed(rates_[platform].milliseconds(method.cost));
    double& least = cheapest.try_emplace(method.looked_up_input, ms).first->second;
    least = std::min(least, ms);
  }
  const bool displaced = has_preference_ && !platforms_[platform].preferred && !node->is<Scan>();
  for (const auto& [looked_up, ms] : cheapest) {
    Candidate start{.node = node,
                    .platform = platform,
                    .own_ms = ms,
                    .price = {displaced ? 1 : 0, ms},
                    .started = uint64_t{1} << platform};
    if (node->is<Reuse>()) {
      const auto is_it = [&](const NodePtr& shared) {
        return &memo_.group_of(shared) == &memo_.group_of(node->inputs[0]);
      };
      start.demands.push_back({static_cast<size_t>(std::ranges::find_if(shared_, is_it) - shared_.begin()), platform});
    }
    Frontier partial;
    keep(partial, std::move(start));
    for (size_t i = 0; i < node->inputs.size() && !node->is<Reuse>(); ++i) {
      Frontier longer;
      for (const auto& before : partial.candidates()) {
        if (looked_up == i) {
          Candidate next = *before;
          next.inputs.push_back(std::make_shared<const Candidate>(Candidate{node->inputs[i], platform}));
          keep(longer, std::move(next));
          continue;
        }
        for (const auto& arrival : arrivals(node->inputs[i], platform).candidates()) {
          Candidate next = *before;
          next.inputs.push_back(arrival->inputs[0]);
          next.include(*arrival);
          keep(longer, std::move(next));
        }
      }
      partial = std::move(longer);
    }
    for (const auto& candidate : partial.candidates()) keep(into, *candidate);
  }
}

/// Extends whole plans, whose inputs are the root and the shared nodes so far, by a choice for the next shared node.
Frontier Enumerator::with_shared(const Frontier& plans, size_t shared) {
  Frontier extended;
  const Choices& options = choices(shared_[shared]);
  for (const auto& plan : plans.candidates()) {
    Candidate rest = *plan;
    std::vector<size_t> readers;
    std::erase_if(rest.demands, [&](const Demand& demand) {
      if (demand.shared == shared) readers.push_back(demand.platform);
      return demand.shared == shared;
    });
    rest.inputs.emplace_back();
    if (readers.empty()) keep(extended, rest);
    for (size_t from = 0; from < platforms_.size() && !readers.empty(); ++from) {
      const auto way =
          options.on[from].candidates().empty() ? std::nullopt : route(shared_[shared], from, readers, true);
      if (!way) continue;
      for (const auto& candidate : options.on[from].candidates()) {
        Candidate next = rest;
        next.inputs.back() = candidate;
        next.include(wrapped(candidate, way->ms));
        keep(extended, std::move(next));
      }
    }
  }
  return extended;
}

Placement Enumerator::cheapest(const NodePtr& root) {
  const Nodes nodes = post_order(root);
  std::set<const Node*> reused;
  for (const auto& node : std::views::reverse(nodes)) {
    if (reused.contains(node.get())) shared_.push_back(node);
    if (node->is<Reuse>()) reused.insert(node->inputs[0].get());
  }

  Frontier plans;
  for (size_t platform = 0; platform < platforms_.size(); ++platform) {
    const auto& candidates = choices(root).on[platform].candidates();
    const auto delivery =
        candidates.empty() ? std::nullopt : tree(root, platform, {{Channel::stream()}}, is_ordered(*root));
    if (!delivery) continue;
    for (const auto& candidate : candidates) keep(plans, wrapped(candidate, perturbed(delivery->ms)));
  }
  for (size_t shared = 0; shared < shared_.size(); ++shared) plans = with_shared(plans, shared);
  if (plans.candidates().empty()) fail(root);

  const auto total = [&](const CandidatePtr& plan) {
    return plan->price + Price{0, startup_of(plan->started, startup_ms_)};
  };
  const CandidatePtr best = std::ranges::min(plans.candidates(), {}, total);
  Placement placement{best->inputs[0], {}, total(best).ms};
  for (size_t i = 0; i < shared_.size(); ++i) {
    if (best->inputs[i + 1]) placement.shared.emplace_back(&memo_.group_of(shared_[i]), best->inputs[i + 1]);
  }
  return placement;
}

void Enumerator::fail(const NodePtr& root) {
  const Nodes nodes = post_order(root);
  const auto stuck = std::ranges::find_if(nodes, [&](const NodePtr& node) {
    return std::ranges::all_of(choices(node).on,
                               [](const Frontier& frontier) { return frontier.candidates().empty(); });
  });
  const Node& node = stuck != nodes.end() ? **stuck : *root;
  std::string message = fmt::format("no allowed platform can run \"{} {}\".", operator_name(node.op),
                                    printable(operator_detail(node.op)));
  for (size_t platform = 0; platform < platforms_.size(); ++platform) {
    message += fmt::format("\n  {}: {}", names_[platform],
                           obstacle(node, platform).value_or("its input cannot be sent there"));
  }
  throw QueryError(message);
}

}  // namespace dalang
