// Measures a server and the link to it.
#pragma once

#include "dalang/platform/cost.h"
#include "source.h"

namespace dalang::postgres {

/// Reads no table and writes nothing, so any role can run it, also on a standby. Throws SourceError and Cancelled.
Calibration calibrate(const Source& source, std::chrono::milliseconds time);

}  // namespace dalang::postgres
