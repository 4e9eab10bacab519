#pragma once

#include "dalang/platform/plugin.h"

namespace dalang::duck {

/// The embedded DuckDB as a platform, and the sources that it scans: files, folders and DuckDB's own databases.
Plugin plugin();

}  // namespace dalang::duck
