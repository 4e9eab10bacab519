// Measures compiled code and the workers on this machine.
#pragma once

#include "dalang/platform/plugin.h"
#include "workers.h"

namespace dalang::native {

/// Throws Cancelled.
Calibration calibrate(Workers& workers, const JobEnvironment& job, std::chrono::milliseconds time);

}  // namespace dalang::native
