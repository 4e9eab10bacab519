// Partial plans, and the rule by which one makes another needless.
#pragma once

#include <vector>

#include "dalang/plan/plan.h"
#include "optimizer/place/pricing.h"

namespace dalang {

/// A shared node that must be made available to a platform. Nodes are numbered with readers before what they read.
struct Demand {
  size_t shared;
  size_t platform;
  auto operator<=>(const Demand&) const = default;
};

struct Candidate;
using CandidatePtr = std::shared_ptr<const Candidate>;

/// A node on a platform, with a choice for everything below it.
struct Candidate {
  NodePtr node;
  size_t platform = 0;
  Charge own;
  std::vector<CandidatePtr> inputs;
  bool in_place = false;  ///< It stays in its reader's stage, even if a loop then runs it again for the same rows.
  /// Whether its stage has an input so far. It is only set on platforms for whose conversions that matters.
  bool fed = false;

  /// The price leaves out what is paid once for the whole plan: starting platforms, and shared nodes.
  Price price;
  uint64_t started = 0;         ///< One bit for each platform.
  std::vector<Demand> demands;  ///< Sorted.

  /// Sums of hashes, which tell placements apart but not join orders: of its operators, and of what it transfers.
  uint64_t content = 0;
  uint64_t layout = 0;

  /// Adds the price and the obligations of another part of the plan.
  void include(const Candidate& other);
  /// Notes that the rows of `rows` go to another stage, on that platform.
  void add_transfer(const Candidate& rows, size_t to);
};

/// What an operator adds to Candidate::content.
uint64_t content_of(const Node& node);

struct Pruning {
  std::vector<Price> startup;  ///< By platform.
  size_t kept = 1;             ///< How many of the cheapest layouts are wanted.

  Price startup_of(uint64_t platforms) const;
};

/// The candidates for one purpose of which none is sure to be worse, in every whole plan, than one with its layout or
/// than Pruning::kept others.
class Frontier {
 public:
  /// False if the frontier was full, so that a candidate that could still have won was dropped.
  bool add(Candidate candidate, const Pruning& pruning);
  const std::vector<CandidatePtr>& candidates() const { return candidates_; }

 private:
  bool is_needless(const Candidate& candidate, const Pruning& pruning) const;

  std::vector<CandidatePtr> candidates_;
};

}  // namespace dalang
