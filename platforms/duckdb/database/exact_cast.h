// convert_exactly() as DuckDB's SQL, for rows that never leave it. Its own casts round.
#pragma once

#include "dalang/platform/table_write.h"

namespace dalang::duck {

/// `value`, which is a column of type `from`, as one of the write's columns. It fails, naming that, if the result would
/// read as another value.
std::string exact_cast(const std::string& value, const Type& from, const CheckedWrite& write, size_t column);

}  // namespace dalang::duck
