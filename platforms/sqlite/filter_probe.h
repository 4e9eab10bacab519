#pragma once

#include "connection.h"

namespace dalang::sqlite {

/// How many rows pass a scan's filters: counted where that takes little work, and otherwise from a sample. The work
/// follows from `worth_ms` and not from the clock, so the same file gives the same answer.
std::optional<Cardinality> probe_filters(Connection& connection, const FilterProbe& probe, double table_rows,
                                         bool zone_is_utc);

}  // namespace dalang::sqlite
