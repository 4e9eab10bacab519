#pragma once

#include "arguments.h"

namespace dalang::cli {

/// Throws when the command fails.
void run_command(const Arguments& arguments);

}  // namespace dalang::cli
