// Where a stage's rows go, unless they stay on Spark: to this process, to a table, or to the job's files.
#pragma once

#include "cluster_job.h"

namespace dalang::spark {

/// The edges from the platform's output to Channel::stream(). The channels between are this process's.
std::vector<Conversion> result_conversions(ClusterJob& job);

/// Streams a relation whose columns are the held types of `types`, in its order. `channel` says how it is compressed.
void fetch_rows(ClusterJob& job, const RelationPtr& relation, const std::vector<Type>& types, BatchSink& sink,
                const Watch& watch, const Channel& channel = Channel::stream());

/// Ends a stage that does not give StageIo::left. The relation has the root's columns as c0, c1 and so on. They go to
/// StageIo::writer, or else to StageIo::files if the executors can write those, or else to StageIo::output.
void deliver_rows(ClusterJob& job, const Fragment& fragment, const RelationPtr& relation, StageIo& io);

}  // namespace dalang::spark
