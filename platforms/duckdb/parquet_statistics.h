#pragma once

#include "dalang/platform/catalog.h"
#include "files.h"

namespace dalang::duck {

/// Statistics from the footers of a few of `files`.
TableStatistics parquet_statistics(const std::vector<DataFile>& files, const TableUse& use);

}  // namespace dalang::duck
