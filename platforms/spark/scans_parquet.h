// Another platform's Parquet files, as the executors read them.
#pragma once

#include "cluster_job.h"

namespace dalang::spark {

/// Why Spark might read other values than the table's own platform does.
std::optional<std::string> parquet_refusal(const Scan& scan);

/// As scan_relation(). `paths` are those of the files, as hadoop_path() gives them.
RelationPtr parquet_relation(ClusterJob& job, const Scan& scan, const std::vector<std::string>& paths);

}  // namespace dalang::spark
