// Another platform's CSV files, as the executors read them. Spark's own reader guesses and rounds, so it is not used.
#pragma once

#include "cluster_job.h"

namespace dalang::spark {

std::optional<std::string> csv_refusal(const ClusterJob& job, const Scan& scan);

/// As scan_relation(). `lines` has the lines of all files as c0. At one that is not plain, the query declines.
RelationPtr csv_relation(ClusterJob& job, const Scan& scan, RelationPtr lines);

}  // namespace dalang::spark
