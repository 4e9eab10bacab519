// Finds the cheapest choice of alternative, platform and channels for every part of a plan.
#pragma once

#include <random>

#include "optimizer/place/candidate.h"
#include "optimizer/place/conversion_graph.h"
#include "optimizer/place/memo.h"

namespace dalang {

struct Placement {
  CandidatePtr root;
  /// For each node that a Reuse reads, readers before what they read: its group and its choice.
  std::vector<std::pair<const Group*, CandidatePtr>> shared;
  double ms = 0;
};

class Enumerator {
 public:
  Enumerator(const Memo& memo, Estimator& estimator, std::vector<PlatformChoice> platforms, Budget& budget,
             uint64_t random_seed);

  /// Throws QueryError if the allowed platforms cannot run the plan.
  Placement cheapest(const NodePtr& root);

  const std::vector<PlatformChoice>& platforms() const { return platforms_; }
  /// Why the platform cannot or may not run the node, or nothing.
  std::optional<std::string> obstacle(const Node& node, size_t platform) const;
  /// How the rows of a node on one platform reach others. With `shared`, each reads them any number of times.
  std::optional<ConversionTree> route(const NodePtr& node, size_t from, const std::vector<size_t>& to,
                                      bool shared) const;

 private:
  struct Choices {
    std::vector<Frontier> on;  ///< By the platform that runs the group's top.
    std::vector<std::optional<Frontier>>
        arriving_at;  ///< By consumer. Each wraps one of those, with its route's price.
  };

  Choices& choices(const NodePtr& node);
  const Frontier& arrivals(const NodePtr& node, size_t platform);
  void add_candidates(const NodePtr& node, size_t platform, Frontier& into);
  Frontier with_shared(const Frontier& plans, size_t shared);
  std::optional<ConversionTree> tree(const NodePtr& node, size_t from, const std::vector<Receiver>& to,
                                     bool keep_order) const;
  void keep(Frontier& frontier, Candidate candidate);
  double perturbed(double ms);
  [[noreturn]] void fail(const NodePtr& root);

  const Memo& memo_;
  Estimator& estimator_;
  std::vector<PlatformChoice> platforms_;
  std::vector<std::string> names_;
  std::vector<Rates> rates_;
  std::vector<double> startup_ms_;
  bool has_preference_ = false;
  ConversionGraph graph_;
  Budget& budget_;
  std::optional<std::mt19937_64> random_;
  Nodes shared_;
  std::unordered_map<const Group*, Choices> choices_;
};

}  // namespace dalang
