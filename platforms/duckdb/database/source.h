#pragma once

#include "../session.h"

namespace dalang::duck {

constexpr const char* kDatabasePrefix = "duckdb:";

std::vector<SettingSpec> database_file_settings();

/// A DuckDB file, which the embedded database attaches while jobs use it.
std::unique_ptr<Instance> attach_database(const std::string& name, const std::string& target,
                                          EmbeddedDatabase& database);

}  // namespace dalang::duck
