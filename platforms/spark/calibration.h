#pragma once

#include "client_options.h"
#include "dalang/platform/cost.h"

namespace dalang::spark {

/// Measures the cluster within about `time`, in a session of its own. It reads and writes no table and no file.
Calibration calibrate(const ClientOptions& options, std::chrono::milliseconds time, const std::stop_token& stop);

}  // namespace dalang::spark
