// Measures SQLite on this machine.
#pragma once

#include "dalang/platform/plugin.h"

namespace dalang::sqlite {

/// Works in a private database in memory, and opens no file. Throws SourceError and Cancelled.
Calibration calibrate(const JobEnvironment& job, std::chrono::milliseconds time);

}  // namespace dalang::sqlite
