// The settings of a source that let other engines connect to it.
#pragma once

#include "dalang/settings.h"
#include "source.h"

namespace dalang::postgres {

std::vector<SettingSpec> direct_settings();
/// `settings` are the job's. Throws UsageError.
DirectAccess direct_access(const std::string& source, const Configuration& settings);

}  // namespace dalang::postgres
