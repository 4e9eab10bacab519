// Whole IPC streams in memory, as workers' messages hold them.
#pragma once

#include "dalang/platform/arrow_ipc.h"

namespace dalang::ipc {

SharedBytes write_stream(const std::vector<Field>& fields, std::span<const Batch> batches,
                         std::optional<int> zstd_level = {});

/// `expected` is null if any fields will do.
IpcRows read_stream(const SharedBytes& bytes, const std::vector<Field>* expected);

}  // namespace dalang::ipc
