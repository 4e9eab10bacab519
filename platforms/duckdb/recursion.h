#pragma once

#include "dalang/platform/mapping.h"

namespace dalang::duck {

/// Offers a recursive query's loop as one WITH RECURSIVE statement. An iteration within DuckDB takes some tens of
/// microseconds, and one that the executor drives takes a query.
Mapping recursion_mapping();

}  // namespace dalang::duck
