// RANGE frames over dates and decimals as frames over integers, on which engines agree.
#pragma once

#include "dalang/plan/operators.h"

namespace dalang {

/// The call with its key and offsets counted in days, or in a decimal's last place. Nothing if its frame has no offsets
/// that can be counted so.
std::optional<WindowCall> with_integer_range(WindowCall window);

}  // namespace dalang
