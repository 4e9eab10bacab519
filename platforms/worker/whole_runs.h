// The input of a function that needs all rows with one key in one call.
#pragma once

#include "dalang/platform/batch.h"

namespace dalang::worker {

/// The rows of `sorted` in order, cut so that no run of rows with equal first columns spans two batches. All columns
/// must be Blobs without NULLs. Like any reader, several threads may call it. `sorted` must outlive it.
std::unique_ptr<BatchReader> whole_runs(BatchReader& sorted, std::vector<Type> types);

}  // namespace dalang::worker
