#pragma once

#include "session.h"

namespace dalang::duck {

/// The keys under `sources.NAME.`.
std::vector<SettingSpec> file_source_settings();

/// A folder of tables, or one table: a file, a glob or a folder of Hive partitions.
std::unique_ptr<Instance> attach_files(const std::string& name, const std::string& target, EmbeddedDatabase& database);

}  // namespace dalang::duck
