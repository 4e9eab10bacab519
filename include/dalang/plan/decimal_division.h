// The arithmetic of `decimal_div(a, b, scale, rounding)`, for every engine that can call C++.
#pragma once

#include "dalang/plan/value.h"

namespace DALANG_API dalang {

enum class Rounding : uint8_t {
  HalfUp,  ///< To the nearest, and ties away from zero.
  HalfEven,
  Down,  ///< Towards zero.
  Up,
  Floor,
  Ceiling,
};

/// The rounding that SQL calls `name`, such as `half_even`.
std::optional<Rounding> rounding_from_name(std::string_view name);

struct ScaledNumber {
  Int128 unscaled = 0;
  int scale = 0;
};

/// The exact quotient, rounded once, as an unscaled DECIMAL(38, scale). Throws DataError if the divisor is zero or
/// the result does not fit.
Int128 divide_decimals(ScaledNumber dividend, ScaledNumber divisor, int scale, Rounding rounding);

}  // namespace DALANG_API dalang
