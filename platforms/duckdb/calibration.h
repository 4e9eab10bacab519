// Measures the embedded DuckDB on this machine.
#pragma once

#include "dalang/platform/plugin.h"

namespace dalang::duck {

/// Throws SourceError and Cancelled.
Calibration calibrate(EmbeddedDatabase& database, const JobEnvironment& job, std::chrono::milliseconds time);

}  // namespace dalang::duck
