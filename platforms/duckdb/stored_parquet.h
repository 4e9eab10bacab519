// Parquet files, described for other platforms that can read them.
#pragma once

#include "dalang/platform/embedded.h"
#include "dalang/platform/stored_files.h"
#include "files.h"

namespace dalang::duck {

/// `fields` are those that DuckDB reads from the files. It opens none of them yet, and refers to `database`.
std::shared_ptr<const StoredFiles> stored_parquet(std::vector<DataFile> files, std::vector<Field> fields,
                                                  EmbeddedDatabase& database);

}  // namespace dalang::duck
