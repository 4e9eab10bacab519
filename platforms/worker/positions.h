#pragma once

#include "dalang/worker/function.h"

namespace dalang::worker {

/// Numbers the rows that pass, in the last of `types`: see Function::positions.
Chain::Give with_positions(Chain::Give give, std::vector<Type> types);

}  // namespace dalang::worker
