// Plugins from shared libraries.
#pragma once

#include "dalang/platform/plugin.h"

namespace dalang {

/// Loads the library for good, once its file shows that it was built for this dalang, and calls its entry.
/// Throws UsageError.
Plugin load_plugin(const std::filesystem::path& library);

}  // namespace dalang
