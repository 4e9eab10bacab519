// DuckDB's chunks as our batches.
#pragma once

#include "dalang/platform/columns.h"
#include "embedded/duckdb_c.h"

namespace dalang::embedded {

/// `chunk` must be flat. Throws DataError for a value that Arrow cannot hold.
Batch export_chunk(duckdb_data_chunk chunk, const std::vector<Type>& types, duckdb_arrow_options options);

}  // namespace dalang::embedded
