#pragma once

#include "dalang/plan/plan.h"
#include "sql/json.h"

namespace dalang {

/// A scan of all of a table's fields.
NodePtr scan_table(const TablePtr& table, ColumnFactory& columns);

/// Turns DuckDB's bound, unoptimized plan into ours, from an allow-list. `tables` has the table behind each
/// stand-in's id, and `result` the names and types of the query's columns. The plan's ids follow those
/// that `columns` has given. Throws NotLowered.
Plan lower_plan(const Json& json, const std::map<int64_t, TablePtr>& tables, const std::vector<Field>& result,
                ColumnFactory columns);

}  // namespace dalang
