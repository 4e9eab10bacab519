// Rows on their way from this process to Spark.
#pragma once

#include "cluster_job.h"

namespace dalang::spark {

/// `spark.staging` and `spark.compression`.
std::vector<SettingSpec> data_settings();

/// The edges from Channel::table() to the platform's input. All keep the order.
std::vector<Conversion> upload_conversions(ClusterJob& job);

/// For Platform::admit(). Since it has seen all rows of the input, upload() does not decline them.
void admit_upload(const FragmentInput& input, const Batch& batch);

/// Sends all rows, by the input's channel if they fit that. Any other channel is taken as the inline one. The relation
/// has the columns of channel_fields() as c0, c1 and so on, with held types, and its partitions have the rows in
/// order. It can be read many times, and what was staged for it goes with its last copy.
RelationPtr upload(ClusterJob& job, const FragmentInput& input, BatchReader& rows, const std::stop_token& stop);

}  // namespace dalang::spark
