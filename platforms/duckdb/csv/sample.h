#pragma once

#include "../files.h"
#include "dalang/platform/catalog.h"

namespace dalang::duck {

/// Adds the columns' statistics, from all lines of small files and from some of big ones, and counts the rows again.
/// It adds nothing if the files are compressed or their lines are no rows of the table.
void sample_csv(const std::vector<DataFile>& files, const TableUse& use, TableStatistics& statistics);

}  // namespace dalang::duck
