// The built-in mappings: changes that are only sometimes good, and so are offered as alternatives.
#pragma once

#include "dalang/platform/mapping.h"

namespace dalang {

/// Aggregates one input of a join, or each branch of a union, in part, so that fewer rows move and meet.
std::vector<Mapping> partial_aggregation_mappings();

/// Keeps from an aggregate's input only the groups that a join above it will match.
std::vector<Mapping> group_reduction_mappings();

}  // namespace dalang
