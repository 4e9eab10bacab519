// The keys under `spark.`, and what they make of a client.
#pragma once

#include "client_options.h"
#include "dalang/settings.h"

namespace dalang::spark {

std::vector<SettingSpec> all_settings();

/// Throws UsageError, which shows no part of the URL.
ClientOptions client_options(const Configuration& settings);

}  // namespace dalang::spark
