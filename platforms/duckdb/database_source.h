#pragma once

#include "session.h"

namespace dalang::duck {

constexpr const char* kDatabasePrefix = "duckdb:";

/// A DuckDB file, which the embedded database attaches on first use.
std::unique_ptr<Instance> attach_database(const std::string& name, const std::string& target,
                                          EmbeddedDatabase& database);

}  // namespace dalang::duck
