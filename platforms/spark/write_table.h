// Writes to the tables of Spark's catalog.
#pragma once

#include "cluster_job.h"
#include "dalang/platform/writes.h"

namespace dalang::spark {

/// As Catalog::open_writer(). `database` has or gets the table, and is in Spark's spelling. It refers to `job`.
std::shared_ptr<Writer> open_table_writer(ClusterJob& job, const WriteRequest& request, const std::string& database);

/// For a stage whose fragment the writer takes(). The relation has the root's columns as c0, c1 and so on.
void write_table(Writer& writer, const RelationPtr& relation, const Watch& watch);

/// Throws the QueryError for an update, a delete, a merge or an upsert.
[[noreturn]] void refuse_row_changes(std::string_view table);

}  // namespace dalang::spark
