// Random choices. <random>'s distributions differ between standard libraries, and a seed must give one sample.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "dalang/export.h"

namespace DALANG_API dalang {
namespace native {

/// SplitMix64.
class Random {
 public:
  static constexpr uint64_t kIncrement = 0x9e3779b97f4a7c15;

  static constexpr uint64_t mix(uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  explicit Random(uint64_t seed) : state_(mix(seed)) {}

  uint64_t next() { return mix(state_ += kIncrement); }
  size_t below(size_t limit) { return scale(next(), limit); }
  /// Strictly between 0 and 1.
  double uniform() { return (static_cast<double>(static_cast<int64_t>(next() >> 12)) + 0.5) * 0x1p-52; }

  /// How many trials fail before one succeeds, given the logarithm of the chance to fail.
  size_t failures(double log_miss);
  /// How many of `draws` objects, drawn from `total` without replacement, are among the first `marked`.
  size_t hypergeometric(size_t total, size_t marked, size_t draws);
  /// Sets `positions` to `count` different ones below `total`, in order, with all choices equally likely.
  void choose(size_t total, size_t count, std::vector<size_t>& positions);

 private:
  static size_t scale(uint64_t bits, size_t limit) {
    __extension__ const auto product = static_cast<unsigned __int128>(bits) * limit;
    return static_cast<size_t>(product >> 64);
  }

  uint64_t state_;
};

}  // namespace native
}  // namespace DALANG_API dalang
