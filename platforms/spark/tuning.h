// What our estimates tell Spark, where its own defaults or guesses cost time.
#pragma once

#include "cluster.h"

namespace dalang::spark {

/// About how many bytes a row of the node takes in Spark's memory.
double spark_row_bytes(const Node& node);

/// The input of a join that is expected to be so small that the other should not be shuffled.
std::optional<size_t> side_to_broadcast(const Node& join, const Fragment& fragment);
/// Whether a broadcast would still work with so many bytes, should the estimate be wrong.
bool is_safe_to_broadcast(double bytes);

/// Connects, learns the cluster's width, and sets the number of a shuffle's partitions for these fragments, unless the
/// user or the server has chosen one.
void tune_session(SparkJob& job, const std::vector<const Fragment*>& fragments);

}  // namespace dalang::spark
