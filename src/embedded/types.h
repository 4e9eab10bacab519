// Our types as DuckDB's, and back.
#pragma once

#include <optional>

#include "dalang/plan/type.h"
#include "embedded/handles.h"

namespace dalang::embedded {

/// Throws QueryError for an Other that DuckDB does not know.
LogicalType to_duckdb(const Type& type, duckdb_database database);

/// Nothing if any part of the type is an Other, whose name the C API does not tell.
std::optional<Type> from_duckdb(duckdb_logical_type type);

}  // namespace dalang::embedded
