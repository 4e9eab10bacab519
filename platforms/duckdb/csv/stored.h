// CSV files, described for other platforms that can read them if each line turns out to be plain.
#pragma once

#include "dalang/platform/stored_files.h"
#include "schema.h"

namespace dalang::duck {

/// Null if the options or the survey show that the files need this platform's reader.
std::shared_ptr<const StoredFiles> stored_csv(std::shared_ptr<const CsvSchema> schema);

}  // namespace dalang::duck
