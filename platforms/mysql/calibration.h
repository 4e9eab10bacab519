#pragma once

#include "dalang/platform/cost.h"
#include "source.h"

namespace dalang::mysql {

/// Times the link, and fixed queries on temporary tables if the source allows those.
Calibration calibrate(const Source& source, std::chrono::milliseconds time);

}  // namespace dalang::mysql
