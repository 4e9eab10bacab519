// The job's Parquet files, written by the executors.
#pragma once

#include "cluster_job.h"
#include "dalang/platform/file_offer.h"

namespace dalang::spark {

/// Whether that is worth it, Spark writes the types as they are, and the executors see the offer's folder.
bool may_write_files(ClusterJob& job, const Fragment& fragment, const FileOffer& offer, const std::stop_token& stop);

/// `rows` are kept on Spark. Nothing, and a remark, if the files would not be those of our own writer after all.
std::optional<WrittenFiles> write_files(ClusterJob& job, const RelationPtr& rows, const FileOffer& offer,
                                        const std::stop_token& stop);

}  // namespace dalang::spark
