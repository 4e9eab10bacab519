// What a pinned plan relies on in its tables.
#pragma once

#include "pin/pin.h"
#include "pin/shape.h"

namespace dalang::pinning {

/// For each of the parts' tables: the columns that the plan reads, the indexes that it reads through, and the
/// constraints without which the rewrites would give another shape. With `all_constraints`, all on those columns.
Json tables_json(const PinnedJob& job, const ProgramParts& parts, const PlanShape& shape, const PlacedPlan& placed,
                 bool all_constraints);

/// This run's tables in the order of the stored ones. A parameter may have changed the path of one.
/// Throws QueryError unless they are the same.
std::vector<TablePtr> matching_tables(const Json& stored, const std::vector<TablePtr>& found,
                                      const Json& old_parameters, const Json& parameters);

/// Gives the stored constraints. Throws QueryError if the table lacks something that the plan relies on.
Constraints check_table(const Json& stored, const SourceTable& table);

/// Whether the columns that the plan does not read are as they were, too.
bool has_same_columns(const Json& stored, const SourceTable& table);

}  // namespace dalang::pinning
