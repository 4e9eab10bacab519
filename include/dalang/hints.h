#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dalang/export.h"

namespace DALANG_API dalang {

/// What the user knows or wants of one operator. Hints never change the answer.
///
///   lines.filter(is_error).hint({.name = "errors", .selectivity = 0.01, .cost_ns = 200})
struct Hints {
  std::string name{};  ///< For `explain` and errors.
  /// It may run only on these: kinds, attached names, or `trusted` for this process's engines and any cluster.
  /// The job fails if none of them can run it.
  std::vector<std::string> platforms{};
  std::optional<double> selectivity{};  ///< The rows that it gives for each row of its first input.
  std::optional<double> cost_ns{};      ///< The time of one call of its function.
};

}  // namespace DALANG_API dalang
