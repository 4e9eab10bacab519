#pragma once

#include <compare>

namespace dalang {

/// What a part of a plan costs. The members count in their order.
struct Price {
  int displaced = 0;  ///< Operators that are not on a preferred platform.
  double value = 0;   ///< By the objective.
  double ms = 0;

  Price operator+(const Price& other) const {
    return {displaced + other.displaced, value + other.value, ms + other.ms};
  }
  Price operator*(double times) const { return {displaced, value * times, ms * times}; }
  auto operator<=>(const Price&) const = default;
};

}  // namespace dalang
