// Finds the cheapest choice of alternative, platform and channels for every part of a plan.
#pragma once

#include <random>

#include "optimizer/place/candidate.h"
#include "optimizer/place/confinement.h"
#include "optimizer/place/conversion_graph.h"
#include "optimizer/place/repetition.h"
#include "optimizer/place/residence.h"

namespace dalang {

struct Placement {
  CandidatePtr root;
  /// For each node that a Reuse reads, readers before what they read: its group and its choice.
  std::vector<std::pair<const Group*, CandidatePtr>> shared;
  Price price;
  size_t rank = 0;
};

/// How a stage's rows are read.
struct Reading {
  bool repeated = false;  ///< Any number of times.
  bool ordered = false;
  double reads = 1;  ///< By a loop's iterations, each time that the rows are made.
  /// Each of several stages or runs takes the whole route, so none may be handed a query that it would run anew.
  bool shared = false;
  bool fed = false;  ///< As Candidate::fed, of the producer.
};

/// What one search takes as given.
struct Premises {
  Residences residences;
  std::set<size_t> closed;  ///< The conversions that it may not use.
};

/// Whether the operator depends on an order that one of its inputs has.
bool needs_order(const Node& node, size_t input);

class Enumerator {
 public:
  Enumerator(const Memo& memo, const NodePtr& root, Estimator& estimator, std::vector<PlatformChoice> platforms,
             Budget& budget, const OptimizerOptions& options, Premises premises = {});

  /// The cheapest, after OptimizerOptions::rank others. Throws QueryError if the allowed platforms cannot run the plan.
  Placement cheapest();

  const std::vector<PlatformChoice>& platforms() const { return platforms_; }
  const Pricing& pricing() const { return pricing_; }
  const ConversionGraph& graph() const { return graph_; }
  Shipment shipment(const NodePtr& node) const;
  Repetition& repetition() { return repetition_; }
  /// Why the platform cannot or may not run the node, or nothing.
  std::optional<std::string> obstacle(const NodePtr& node, size_t platform) const;
  /// The channel at which the routes of a node's rows start.
  Channel origin(const NodePtr& node, size_t from) const;
  /// The channel in which a loop wants one of its inputs, or null for this process.
  const Channel* residence(const Node& reader, size_t input) const;
  /// How the rows of a node on one platform reach others.
  std::optional<ConversionTree> route(const NodePtr& node, size_t from, const std::vector<size_t>& to,
                                      Reading reading) const;
  /// The same for one reader, which may be in a loop's body.
  std::optional<ConversionTree> route_to_reader(const Candidate& rows, size_t to, const NodePtr& reader, size_t input);
  /// How the rows of a result reach the user.
  std::optional<ConversionTree> route_to_user(const NodePtr& node, size_t from) const;
  /// How the result reaches the platform that stores it, if the cheapest way avoids this process.
  std::optional<ConversionTree> route_to_target(const Candidate& result) const;
  std::optional<size_t> target() const { return target_; }
  /// Whether the result is stored on that platform, so that rows which end there go no further.
  bool writes_result(size_t platform) const { return writer_ == platform; }
  /// Whether the readers of a shared node depend on its order.
  bool is_read_in_order(const NodePtr& shared) const { return read_in_order_.contains(&memo_.group_of(shared)); }

 private:
  /// All that the way to a reader depends on.
  struct Arrival {
    size_t platform = 0;
    int loop = 0;
    bool ordered = false;
    bool held = false;                   ///< In this process, even if it is on the reader's platform.
    const Channel* residence = nullptr;  ///< For a value of a variable that stays on a cluster.
    bool is_first_value = false;

    auto operator<=>(const Arrival&) const = default;
  };

  struct Choices {
    std::vector<Frontier> on;                 ///< By the platform that runs the group's top.
    std::map<Arrival, Frontier> arriving_at;  ///< Each wraps one of those, with its route's price.
  };

  Choices& choices(const NodePtr& node);
  Arrival arrival_at(const NodePtr& reader, size_t platform, size_t input);
  const Frontier& arrivals(const NodePtr& node, Arrival at);
  std::optional<ConversionTree> route_to(const NodePtr& node, size_t from, Arrival at, bool fed);
  std::optional<ConversionTree> route_to_residence(const NodePtr& node, size_t from, Arrival at, bool fed);
  /// The channel of a platform in which the rows of a Held, a loop or a variable are, or null.
  const Channel* site_of(const NodePtr& node) const;
  /// Whether the rows are where the reader wants them.
  bool needs_no_route(const NodePtr& node, size_t from, Arrival at);
  bool is_displaced(const Node& node, size_t platform) const;
  void find_shared();
  bool is_displaced_reuse(const Node& node, size_t platform, const std::vector<size_t>& readers) const;
  std::optional<Price> transfer_price(const NodePtr& node, size_t from, Arrival at, bool fed);
  /// Of taking the result to where it is wanted. Nothing if there is no way.
  std::optional<Price> delivery_price(const Candidate& result) const;
  /// Whether a shared node's rows can reach a reader on that platform.
  bool can_share(const NodePtr& shared, size_t reader);
  void add_candidates(const NodePtr& node, size_t platform, Frontier& into);
  void add_marker(const NodePtr& node, size_t platform, Frontier& into);
  Frontier with_shared(const Frontier& plans, size_t shared);
  std::optional<ConversionTree> tree(const NodePtr& node, const Channel& from, const std::vector<Receiver>& to,
                                     Reading reading) const;
  /// The fixed cost of all runs of a stage that ends in the node.
  Price runs_price(const NodePtr& node, size_t platform);
  void keep(Frontier& frontier, Candidate candidate);
  Price perturbed(const Price& price, double weight = 1);
  Placement ranked(const Frontier& plans) const;
  [[noreturn]] void fail();

  const Memo& memo_;
  NodePtr root_;
  Estimator& estimator_;
  Repetition repetition_;
  Confinement confinement_;
  std::vector<PlatformChoice> platforms_;
  std::vector<std::string> names_;
  Pricing pricing_;
  Pruning pruning_;
  bool has_preference_ = false;
  std::optional<size_t> writer_;
  std::optional<size_t> target_;
  const Premises premises_;
  const std::map<int, Channel>& held_in_;
  std::vector<bool> minds_inputs_;       ///< By platform: whether a conversion needs its fragments to have none.
  std::vector<std::string> preferring_;  ///< The platforms from which a preferred conversion leads.
  ConversionGraph graph_;
  Budget& budget_;
  std::optional<std::mt19937_64> random_;
  Nodes shared_;
  std::set<const Group*> read_in_order_;
  std::unordered_map<const Group*, Choices> choices_;
  /// By conversion, for the rows of a group: its price once that is known.
  mutable std::unordered_map<const Group*, std::vector<std::optional<std::optional<Price>>>> conversion_prices_;
};

}  // namespace dalang
