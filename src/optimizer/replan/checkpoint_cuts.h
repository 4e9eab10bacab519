#pragma once

#include "optimizer/optimizer.h"

namespace dalang {

/// Rows are counted only where a stage ends. So where an embedded engine joins a long stream from a database with
/// rows of its own that may be far fewer than expected, this gives those rows a held stage, if that costs little beside
/// the stream. If `forced`, it does so whatever the estimates are.
void cut_for_checkpoints(OptimizedPlan& plan, const OptimizerOptions& options, bool forced);

}  // namespace dalang
