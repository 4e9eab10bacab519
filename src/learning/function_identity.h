#pragma once

#include "dalang/plan/custom.h"

namespace dalang {

/// A hash of the operator and its function's code, which is the same in each run of one build of a program. It does not
/// see captures and arguments, nor where a function pointer points.
uint64_t function_identity(const Extension& extension);

/// Whether it runs a user's function.
bool calls_user_function(const CustomOperator& op);

}  // namespace dalang
