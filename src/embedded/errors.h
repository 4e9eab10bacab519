// DuckDB's errors as ours.
#pragma once

#include <string_view>

#include "embedded/duckdb_c.h"

namespace dalang::embedded {

/// When an error arose. That decides its kind where DuckDB's own kind does not.
enum class Phase : uint8_t { Binding, Running };

[[noreturn]] void throw_error(std::string_view message, Phase phase);

/// Takes over the outcome of a conversion from or to Arrow, and throws DataError if it is an error.
void check_conversion(duckdb_error_data error);

}  // namespace dalang::embedded
