#pragma once

#include "dalang/settings.h"

namespace dalang::cli {

/// Measures the engines and the attached sources, or with `reset` removes the cost profile.
void run_calibrate(const Settings& settings, bool reset);

}  // namespace dalang::cli
