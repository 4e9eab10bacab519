// What the shim in shim/ is told, and what it reports.
#pragma once

#include "cluster_job.h"
#include "dalang/worker/fusion.h"
#include "dalang/worker/outfit.h"

namespace dalang::spark {

/// The zip of the shim's package. The build writes this function.
std::string_view shim_archive();

/// Bytes for the shim: in its command, or else in a file of the session.
struct ShimPart {
  std::shared_ptr<const std::string> bytes{};  ///< Null if they are in the file, whose name is then the digest's.
  std::string digest{};
};

/// Sends them as a file if there are more than `most_inline`.
ShimPart make_shim_part(std::shared_ptr<const std::string> bytes, size_t most_inline, Client& client,
                        const std::stop_token& stop);

/// Spark sends a command with every job, but a file to each executor only once.
constexpr size_t kMostInlineBytes = 256 << 10;

/// A worker that the session has.
struct ShippedWorker {
  std::shared_ptr<const worker::Program> program;
  worker::Outfit outfit;
  std::string package;  ///< The name of its file.
  std::string python_version;
};

struct ShimBroadcast {
  size_t function = 0;
  size_t position = 0;
  ShimPart rows{};
};

/// A chain as one mapInArrow runs it.
struct ShimChain {
  std::string job;   ///< A name for the job,
  std::string name;  ///< and one for the chain, by which a worker knows it again.
  worker::FusedFunctions fused;
  std::vector<ShimPart> payloads{};
  std::vector<ShimBroadcast> broadcasts{};
  std::vector<size_t> gives{};         ///< The fields of the last function's that the relation has.
  std::optional<int64_t> most_rows{};  ///< If no task's further rows are wanted.
};

/// `input` has the first function's fields. It may have one more, a Boolean that is set in a row that stands for none.
RelationPtr shim_relation(RelationPtr input, const ShimChain& chain, const ShippedWorker& worker,
                          const Configuration& settings);

/// A job that passes one row through the executors' Python, which fails unless that has this version and pyarrow.
RelationPtr python_trial(const std::string& python_version);

std::string title_of(const worker::Program& program);

}  // namespace dalang::spark
