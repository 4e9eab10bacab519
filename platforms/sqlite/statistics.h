#pragma once

#include "connection.h"

namespace dalang::sqlite {

/// Estimates from what ANALYZE left, the ends of indexes and a sample. The work does not grow with the table.
TableStatistics gather_statistics(Connection& connection, const TableUse& use);

}  // namespace dalang::sqlite
