#pragma once

#include "optimizer/place/enumerator.h"

namespace dalang {

/// An input that takes a conversion which `must_be_only_read`.
struct ExclusiveRead {
  size_t conversion = 0;
  size_t stage = 0;
  size_t slot = 0;
};

/// Cuts a placement into stages wherever the platform changes. A shared node is a stage of its own, unless all that
/// read it are in one stage on its platform.
/// Fills the placed plan, the chosen plan's root and the origins.
std::vector<ExclusiveRead> cut_into_stages(const Placement& placement, Enumerator& enumerator, const Memo& memo,
                                           Estimator& estimator, OptimizedPlan& into);

}  // namespace dalang
