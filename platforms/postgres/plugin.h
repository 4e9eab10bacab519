#pragma once

#include "dalang/platform/plugin.h"

namespace dalang::postgres {

/// PostgreSQL servers as sources, and as platforms that run fragments.
Plugin plugin();

}  // namespace dalang::postgres
