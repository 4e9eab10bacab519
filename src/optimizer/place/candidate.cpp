#include "optimizer/place/candidate.h"

#include <algorithm>
#include <bit>

namespace dalang {
namespace {

/// Only plans with several shared nodes come near this many.
constexpr size_t kLargestFrontier = 32;

/// Whatever the rest of the plan is, it pays at most the start-ups that `a` has and `b` lacks for taking `a`.
bool dominates(const Candidate& a, const Candidate& b, const Pruning& pruning) {
  return a.price + pruning.startup_of(a.started & ~b.started) <= b.price && (!a.fed || b.fed) &&
         std::ranges::includes(b.demands, a.demands);
}

/// Spreads each bit over all others, so that sums of different hashes differ.
uint64_t mixed(uint64_t bits) {
  constexpr uint64_t kOdd = 0x9e3779b97f4a7c15;
  for (int round = 0; round < 2; ++round) bits = ((bits + 1) ^ (bits >> 29)) * kOdd;
  return bits ^ (bits >> 32);
}

}  // namespace

uint64_t content_of(const Node& node) {
  if (node.is<Join>() || node.is<Project>() || node.is<Hinted>()) return 0;
  const auto* scan = node.as<Scan>();
  return mixed(scan != nullptr ? std::hash<std::string>()(scan->table->name) : node.op.index());
}

Price Pruning::startup_of(uint64_t platforms) const {
  Price price;
  for (; platforms != 0; platforms &= platforms - 1) price = price + startup[std::countr_zero(platforms)];
  return price;
}

void Candidate::include(const Candidate& other) {
  price = price + other.price;
  started |= other.started;
  content += other.content;
  layout += other.layout;
  if (other.demands.empty()) return;
  std::vector<Demand> all;
  std::ranges::set_union(demands, other.demands, std::back_inserter(all));
  demands = std::move(all);
}

void Candidate::add_transfer(const Candidate& rows, size_t to) {
  layout += mixed(mixed(mixed(rows.content) + rows.platform) + to);
}

bool Frontier::is_needless(const Candidate& candidate, const Pruning& pruning) const {
  size_t better = 0;
  return std::ranges::any_of(candidates_, [&](const CandidatePtr& other) {
    return other.get() != &candidate && dominates(*other, candidate, pruning) &&
           (other->layout == candidate.layout || ++better == pruning.kept);
  });
}

bool Frontier::add(Candidate candidate, const Pruning& pruning) {
  if (is_needless(candidate, pruning)) return true;
  const CandidatePtr added = candidates_.emplace_back(std::make_shared<const Candidate>(std::move(candidate)));
  for (size_t i = candidates_.size() - 1; i-- > 0;) {
    if (dominates(*added, *candidates_[i], pruning) && is_needless(*candidates_[i], pruning))
      candidates_.erase(candidates_.begin() + static_cast<ptrdiff_t>(i));
  }
  if (candidates_.size() < kLargestFrontier + pruning.kept) return true;
  candidates_.erase(std::ranges::max_element(candidates_, {}, [](const CandidatePtr& kept) { return kept->price; }));
  return false;
}

}  // namespace dalang
