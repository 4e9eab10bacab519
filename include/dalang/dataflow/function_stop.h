#pragma once

#include <stop_token>

#include "dalang/export.h"

namespace DALANG_API dalang {

/// Within a call of a ScalarFunction, what is set once its query is cancelled. A call that may take long should then
/// throw Cancelled. Anywhere else it is never set.
std::stop_token function_stop_token();

}  // namespace DALANG_API dalang
