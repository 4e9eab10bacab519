// The operator `worker`, which calls a function by its name in a worker that the settings define.
#pragma once

#include "dalang/platform/plugin.h"

namespace dalang::worker {

OperatorKind named_function_operator();

}  // namespace dalang::worker
