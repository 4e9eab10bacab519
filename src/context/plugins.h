// The plugins of a context.
#pragma once

#include "dalang/platform/plugin.h"

namespace dalang {

/// The built-in plugins, then `added`, then those of the libraries in the setting `plugins`. Throws UsageError if one
/// cannot be loaded, is incomplete or brings a name that is taken. SettingsSchema checks their settings.
std::vector<Plugin> all_plugins(const std::vector<Plugin>& added, const Settings& settings);

}  // namespace dalang
