// What the server's ANALYZE has found out about columns.
#pragma once

#include "connection.h"
#include "dalang/platform/catalog.h"
#include "table.h"

namespace dalang::postgres {

/// Asks for the columns that are read, with the values of those that are compared.
std::string column_statistics_sql(const std::vector<TableUse>& uses, const Server& server);

constexpr int kMostEarlyColumns = 200;
/// Asks for up to kMostEarlyColumns columns of tables that are not yet looked up, with their values if those are short.
std::string early_column_statistics_sql(const std::set<std::string>& schemas, const std::set<std::string>& relations);

/// Whether the result of one of those lacks no values that `use` needs.
bool has_compared_values(const Result& rows, const TableUse& use);
/// By field, those of the columns in use that have statistics. The table's extent must be known.
std::map<size_t, ColumnStatistics> read_column_statistics(const Result& rows, const TableUse& use, double table_rows);

/// The order of two values of one column, neither NULL.
bool value_precedes(const Value& a, const Value& b);
/// Completes a column from its common values and its histogram, which may be in any order.
void finish_column(ColumnStatistics& column, const Type& type);

}  // namespace dalang::postgres
