// The ways in which a relational engine can use its indexes.
#pragma once

#include "dalang/platform/relational_cost.h"

namespace dalang {

/// For each index that answers some filters of the Scan, a search of it.
std::vector<Method> index_scans(const NodePtr& node, const RelationalProfile& profile, Estimates& estimates);

/// If the Join's input at `side` is a table of `platform`: for each index that serves, looking up the other input's
/// rows in it. The costs leave out the join's output.
std::vector<Method> index_lookups(const NodePtr& node, size_t side, const std::string& platform,
                                  const RelationalProfile& profile, Estimates& estimates);

/// The share of its table's rows that a Scan gives.
double passing_share(const NodePtr& node, Estimates& estimates);

}  // namespace dalang
