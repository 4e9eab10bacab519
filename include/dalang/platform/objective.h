// What the optimizer minimizes, when that is not time.
#pragma once

#include <functional>
#include <string>

#include "dalang/platform/platform.h"
#include "dalang/settings.h"

namespace DALANG_API dalang {

/// One piece of a plan's work: an operator, a conversion between channels, or a start.
struct Usage {
  const Platform* platform = nullptr;  ///< Null for holding rows in this process.
  Work work = Work::Compute;
  const Node* node = nullptr;  ///< The operator; null for the others.
  Cost cost;                   ///< As the platform states it, and calibration corrects it.
  double ms = 0;               ///< Its estimated time.
  double rows = 0;             ///< Those that it gives or moves.
  double bytes = 0;            ///< Those that a conversion moves; 0 for the others.
};

/// The price of a piece of work: finite, and not negative. A plan's price is the sum over its pieces. Of two plans with
/// one price, the faster wins.
using CostModel = std::function<double(const Usage&)>;

/// A value of the setting `optimizer.objective`.
struct Objective {
  std::string name;
  std::string unit;                                              ///< Of its prices, for `explain`. It may be empty.
  std::function<CostModel(const Configuration& settings)> make;  ///< For one job.
};

}  // namespace DALANG_API dalang
