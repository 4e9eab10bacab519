#pragma once

#include "arguments.h"

namespace dalang::cli {

/// Measures the engines and the attached sources, or with `reset` removes the cost profile.
void run_calibrate(const Arguments& arguments, bool reset);

}  // namespace dalang::cli
