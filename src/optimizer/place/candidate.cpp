#include "optimizer/place/candidate.h"

#include <algorithm>
#include <bit>

namespace dalang {
namespace {

/// Only plans with several shared nodes come near this many.
constexpr size_t kLargestFrontier = 32;

/// Whatever the rest of the plan is, it pays at most the start-ups that `a` has and `b` lacks for taking `a`.
bool dominates(const Candidate& a, const Candidate& b, const std::vector<double>& startup_ms) {
  return a.price + Price{0, startup_of(a.started & ~b.started, startup_ms)} <= b.price &&
         std::ranges::includes(b.demands, a.demands);
}

}  // namespace

double startup_of(uint64_t platforms, const std::vector<double>& startup_ms) {
  double ms = 0;
  for (; platforms != 0; platforms &= platforms - 1) ms += startup_ms[std::countr_zero(platforms)];
  return ms;
}

void Candidate::include(const Candidate& other) {
  price = price + other.price;
  started |= other.started;
  if (other.demands.empty()) return;
  std::vector<Demand> all;
  std::ranges::set_union(demands, other.demands, std::back_inserter(all));
  demands = std::move(all);
}

bool Frontier::add(Candidate candidate, const std::vector<double>& startup_ms) {
  if (std::ranges::any_of(candidates_,
                          [&](const CandidatePtr& kept) { return dominates(*kept, candidate, startup_ms); }))
    return true;
  std::erase_if(candidates_, [&](const CandidatePtr& kept) { return dominates(candidate, *kept, startup_ms); });
  candidates_.push_back(std::make_shared<const Candidate>(std::move(candidate)));
  if (candidates_.size() <= kLargestFrontier) return true;
  candidates_.erase(std::ranges::max_element(candidates_, {}, [](const CandidatePtr& kept) { return kept->price; }));
  return false;
}

}  // namespace dalang
