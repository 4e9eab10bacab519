#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

namespace bench {

/// SplitMix64. It is quick to seed and, unlike <random>'s distributions, the same in every standard library.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(mix(seed)) {}

  /// In [0, limit).
  uint64_t below(uint64_t limit) { return static_cast<unsigned __int128>(next()) * limit >> 64; }
  /// In [0, 1).
  double uniform() { return (next() >> 11) * 0x1p-53; }
  double exponential() { return -std::log(1 - uniform()); }
  double normal() {
    const double radius = std::sqrt(2 * exponential());
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

 private:
  static uint64_t mix(uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }
  uint64_t next() { return mix(state_ += 0x9e3779b97f4a7c15); }

  uint64_t state_;
};

}  // namespace bench
