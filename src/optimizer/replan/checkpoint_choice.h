#pragma once

#include "optimizer/optimizer.h"
#include "platform/checkpoints.h"

namespace dalang {

/// The counts for which a plan that was made for so many rows is taken to be good.
Checkpoint checkpoint_around(double rows);

/// The stages whose estimates are uncertain and bear on a later choice. If `forced`, all that can be checkpoints, and
/// they admit no count.
Checkpoints choose_checkpoints(const OptimizedPlan& plan, bool forced);

/// Whether the stage's rows could take the place of its origin in another plan.
bool can_be_kept(const OptimizedPlan& plan, size_t stage);

}  // namespace dalang
