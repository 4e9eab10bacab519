#pragma once

#include "dalang/platform/arrow_ipc.h"

namespace dalang::ipc {

/// Opens a file in either IPC format, whatever its name says.
IpcSource open_file(const std::filesystem::path& path);

}  // namespace dalang::ipc
