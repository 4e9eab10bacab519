// What must be known about all of a program's steps before any is lowered.
#pragma once

#include <set>
#include <unordered_map>

#include "dalang/dataflow/step.h"
#include "dalang/platform/plugin.h"
#include "program/cache.h"

namespace dalang {

/// A QueryError that names its step already.
class StepError : public QueryError {
 public:
  StepError(const Step& step, const QueryError& cause);
  explicit StepError(const std::string& message) : QueryError(message) {}
};

struct StepFacts {
  std::set<int64_t> loops;  ///< The ids of those on whose variables it depends.
  size_t depth = 1;
  /// The rows of a `cache` that is filled. Another job may fill it at any time, so it is asked once.
  std::optional<Cache::Contents> cached;
};

/// Checks each step, and that no chain of them is too long for the passes that recurse. Throws QueryError.
std::unordered_map<const Step*, StepFacts> survey(const std::vector<StepPtr>& results,
                                                  const std::vector<Plugin>& plugins);

}  // namespace dalang
