// The tables of Spark's own catalog, and the paths that only the cluster has.
#pragma once

#include "cluster_job.h"

namespace dalang::spark {

/// For Session::catalog(). It refers to `job`, and asks the cluster only when it is asked itself.
std::unique_ptr<Catalog> make_catalog(ClusterJob& job);

/// For Instance::begin().
std::shared_ptr<Transaction> begin_transaction();

}  // namespace dalang::spark
