#pragma once

#include "dalang/platform/plugin.h"

namespace dalang::worker {

/// The platform, the operator and the settings of docs/workers.md.
Plugin plugin();

}  // namespace dalang::worker
