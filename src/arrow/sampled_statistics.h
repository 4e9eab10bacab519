#pragma once

#include "dalang/platform/batch.h"
#include "dalang/platform/statistics.h"

namespace dalang::ipc {

/// What runs of neighbouring values, each a batch of one column, suggest of all `rows` of that column.
ColumnStatistics sampled_statistics(const std::vector<Batch>& runs, const Type& type, int64_t rows);

}  // namespace dalang::ipc
