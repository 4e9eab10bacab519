#pragma once

#include "dalang/platform/plugin.h"

namespace dalang::native {

/// The platform that runs native::Kernels in this process: datasets' operators, with users' functions.
Plugin plugin();

}  // namespace dalang::native
