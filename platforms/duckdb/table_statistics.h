#pragma once

#include "session.h"

namespace dalang::duck {

/// Statistics for any table of this plugin: from its files if it has some, and else from DuckDB's own estimate.
TableStatistics table_statistics(const TableUse& use, JobDatabase& job);
std::vector<TableStatistics> table_statistics(const std::vector<TableUse>& uses, JobDatabase& job);

}  // namespace dalang::duck
