// Values as constants in DuckDB's SQL.
#pragma once

#include "dalang/argument.h"

namespace dalang {

/// Text that is exactly this value wherever an expression may stand. An integer adapts to its place as SQL's own do,
/// and any other number is a DOUBLE. Throws QueryError for text that is not UTF-8.
std::string literal_sql(const Argument& value);

}  // namespace dalang
