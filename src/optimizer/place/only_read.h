#pragma once

#include "optimizer/optimizer.h"

namespace dalang {

/// Whether an input of a stage is the job's only read of its producer's database, and is read once. Only then may it
/// take a conversion that `must_be_only_read`. `platforms` are all of the job's.
bool is_only_read(const PlacedPlan& plan, size_t stage, size_t slot, const std::vector<PlatformChoice>& platforms);

}  // namespace dalang
