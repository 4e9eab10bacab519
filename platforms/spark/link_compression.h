// How hard rows are compressed on their way to or from Spark. Each degree is a channel, so that costs choose.
#pragma once

#include "cluster_job.h"

namespace dalang::spark {

/// What compressing one byte of a batch costs, and what is left of it.
struct Shrinkage {
  double ns = 0;
  double share = 1;
};

struct LinkCompression {
  std::string_view name;  ///< As `spark.compression` has it.
  int zstd_level = 0;     ///< For Arrow. 0 is none.
  Shrinkage arrow;
  std::string_view parquet_codec;
  Shrinkage parquet;

  /// Such as `parquet, fast`.
  std::string channel_name(std::string_view form) const;
};

/// Those that the job's settings leave to choose from.
std::vector<LinkCompression> allowed_compressions(const ClusterJob& job);
/// That of a channel which has a channel_name(). For any other, the cheapest for bulk Arrow on the job's link.
LinkCompression compression_of(const ClusterJob& job, const Channel& channel);

}  // namespace dalang::spark
