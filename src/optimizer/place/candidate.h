// Partial plans, and the rule by which one makes another needless.
#pragma once

#include <compare>
#include <vector>

#include "dalang/plan/plan.h"

namespace dalang {

struct Price {
  int displaced = 0;  ///< Operators that are not on a preferred platform. They count before any time does.
  double ms = 0;

  Price operator+(const Price& other) const { return {displaced + other.displaced, ms + other.ms}; }
  auto operator<=>(const Price&) const = default;
};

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
  double own_ms = 0;
  std::vector<CandidatePtr> inputs;
  bool in_place = false;  ///< It stays in its reader's stage, even if a loop then runs it again for the same rows.

  /// The price leaves out what is paid once for the whole plan: starting platforms, and shared nodes.
  Price price;
  uint64_t started = 0;         ///< One bit for each platform.
  std::vector<Demand> demands;  ///< Sorted.

  /// Adds the price and the obligations of another part of the plan.
  void include(const Candidate& other);
};

/// The candidates for one purpose of which none is sure to be worse than another in every whole plan.
class Frontier {
 public:
  /// False if the frontier was full, so that a candidate that could still have won was dropped.
  /// `startup_ms` is by platform.
  bool add(Candidate candidate, const std::vector<double>& startup_ms);
  const std::vector<CandidatePtr>& candidates() const { return candidates_; }

 private:
  std::vector<CandidatePtr> candidates_;
};

double startup_of(uint64_t platforms, const std::vector<double>& startup_ms);

}  // namespace dalang
