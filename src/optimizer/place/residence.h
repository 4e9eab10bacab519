// Where the variables of loops are between iterations.
#pragma once

#include "optimizer/place/memo.h"

namespace dalang {

/// By a loop's id and a variable: the channel of a cluster in which it stays. All others are held in this process.
using Residences = std::map<std::pair<int, size_t>, Channel>;

/// The choices to compare, besides holding all variables here. Those who read a variable and the one who computes it
/// must agree on its place, which a search by parts cannot see, so each choice gets a search of its own.
std::vector<Residences> residences_on_clusters(const NodePtr& root, const std::vector<PlatformChoice>& platforms,
                                               Estimator& estimator, Budget& budget);

}  // namespace dalang
