// CSV and JSON, whose sizes must be guessed from samples.
#pragma once

#include "dalang/platform/statistics.h"
#include "files.h"

namespace dalang::duck {

/// About how many bytes they have when unpacked.
double text_bytes(const std::vector<DataFile>& files);

TableStatistics text_statistics(const std::vector<DataFile>& files, size_t field_count);

}  // namespace dalang::duck
