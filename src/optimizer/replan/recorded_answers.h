#pragma once

#include "optimizer/optimizer.h"

namespace dalang {

/// Makes `options` note the statistics, probes and trials that they are asked for. The options that it returns answer
/// from those notes alone, so they may be used while the sources are busy running a plan.
OptimizerOptions record_answers(OptimizerOptions& options);

}  // namespace dalang
