#include "optimizer/place/join_order.h"

#include <algorithm>
#include <bit>
#include <unordered_set>

#include "optimizer/place/join_graph.h"

namespace dalang {
namespace {

using Set = JoinGraph::Set;
using Pairs = std::vector<std::pair<Set, Set>>;

/// Trying a pair of sets is this many times cheaper than pricing an alternative.
constexpr size_t kTriesPerAlternative = 200;

/// Every pair of sets that can be joined, smaller results first. Nothing if there are more than `most`.
std::optional<Pairs> all_pairs(const JoinGraph& graph, size_t most) {
  const size_t count = graph.relations().size();
  std::vector<std::vector<Set>> by_size(count + 1);
  for (size_t i = 0; i < count; ++i) by_size[1].push_back(Set{1} << i);
  std::unordered_set<Set> known;
  Pairs pairs;
  size_t tries = 0;
  for (size_t size = 2; size <= count; ++size) {
    for (size_t smaller = 1; 2 * smaller <= size; ++smaller) {
      for (Set a : by_size[size - smaller]) {
        tries += by_size[smaller].size();
        if (pairs.size() > most || tries / kTriesPerAlternative > most) return std::nullopt;
        for (Set b : by_size[smaller]) {
          if ((a & b) != 0 || (2 * smaller == size && a > b) || !graph.can_join(a, b)) continue;
          pairs.emplace_back(a, b);
          if (known.insert(a | b).second) by_size[size].push_back(a | b);
        }
      }
    }
  }
  return pairs;
}

/// The one platform that scans all of a relation's tables, or nothing.
std::string home_of(const NodePtr& relation) {
  std::set<std::string> homes;
  for (const auto& node : post_order(relation)) {
    if (const auto* scan = node->as<Scan>()) homes.insert(scan->table->platform);
  }
  return homes.size() == 1 ? *homes.begin() : "";
}

/// Joins the pair with the smallest result until one is left; with `at_home`, pairs in one database go first.
void add_greedy_pairs(JoinGraph& graph, bool at_home, Pairs& pairs) {
  std::map<Set, std::string> parts;
  for (size_t i = 0; i < graph.relations().size(); ++i) parts[Set{1} << i] = home_of(graph.relations()[i]);
  while (parts.size() > 1) {
    std::optional<std::tuple<bool, double, Set, Set>> best;
    for (auto a = parts.begin(); a != parts.end(); ++a) {
      for (auto b = std::next(a); b != parts.end(); ++b) {
        if (!graph.can_join(a->first, b->first)) continue;
        const bool apart = at_home && (a->second.empty() || a->second != b->second);
        const std::tuple candidate(apart, graph.rows(a->first | b->first), a->first, b->first);
        if (!best || candidate < *best) best = candidate;
      }
    }
    const auto [apart, rows, a, b] = best.value();
    if (std::ranges::count(pairs, std::pair(a, b)) == 0) pairs.emplace_back(a, b);
    parts[a | b] = parts[a] == parts[b] ? parts[a] : "";
    parts.erase(a);
    parts.erase(b);
  }
}

class Orderer {
 public:
  Orderer(Memo& memo, Estimator& estimator, Budget& budget) : memo_(memo), estimator_(estimator), budget_(budget) {}

  NodePtr add(const NodePtr& node) {
    if (const auto found = done_.find(node.get()); found != done_.end()) return found->second;
    NodePtr result = JoinGraph::is_movable(*node) ? add_joins(node) : add_one(node);
    return done_[node.get()] = std::move(result);
  }

 private:
  NodePtr add_one(const NodePtr& node) {
    Nodes inputs;
    for (const auto& input : node->inputs) inputs.push_back(add(input));
    const NodePtr rebuilt = with_inputs(node, std::move(inputs));
    // A hinted selectivity refers to the first input as it was written.
    if (node->is<Hinted>()) estimator_.assign(rebuilt, estimator_.shared_profile(node));
    return memo_.add(rebuilt).alternatives[0];
  }

  /// What was seen of a join's inputs carries over to it, unless it was seen itself.
  std::shared_ptr<const Profile> corrected(const NodePtr& join, const std::shared_ptr<const Profile>& estimate,
                                           double error) {
    Profile profile = *estimate;
    if (error != 1) profile.resize(profile.rows * Cardinality::exact(error));
    return std::make_shared<const Profile>(estimator_.recalled(join, std::move(profile)));
  }

  NodePtr add_joins(const NodePtr& node) {
    JoinGraph graph(node, estimator_);
    std::map<Set, NodePtr> nodes;
    std::map<Set, double> errors;  // The factors by which earlier runs have corrected the graph's estimates.
    for (size_t i = 0; i < graph.relations().size(); ++i) {
      nodes[Set{1} << i] = add(graph.relations()[i]);
      errors[Set{1} << i] = 1;
      estimator_.assign(graph.relations()[i], estimator_.shared_profile(nodes[Set{1} << i]));
    }
    std::optional<Pairs> pairs = all_pairs(graph, budget_.left());
    if (!pairs || !budget_.spend(pairs->size())) {
      budget_.give_up();
      add_greedy_pairs(graph, false, pairs.emplace());
      add_greedy_pairs(graph, true, *pairs);
    }
    for (const auto& [a, b] : *pairs) {
      const NodePtr join = graph.join(a, nodes.at(a), b, nodes.at(b));
      if (const auto [first, is_new] = nodes.emplace(a | b, join); is_new) {
        estimator_.assign(join, corrected(join, graph.profile(a | b), errors[a] * errors[b]));
        errors[a | b] =
            std::max(estimator_.rows(join).expected, 1.0) / std::max(graph.profile(a | b)->rows.expected, 1.0);
        memo_.add(join);
      } else {
        memo_.add_alternative(memo_.group_of(first->second), join);
      }
    }
    return nodes.at(graph.all());
  }

  Memo& memo_;
  Estimator& estimator_;
  Budget& budget_;
  std::map<const Node*, NodePtr> done_;
};

}  // namespace

NodePtr add_with_join_orders(const NodePtr& root, Memo& memo, Estimator& estimator, Budget& budget) {
  return Orderer(memo, estimator, budget).add(root);
}

}  // namespace dalang
