#pragma once

#include "dalang/plan/custom.h"

namespace DALANG_API dalang {

/// Marks an operator that takes or gives rows which each pack many elements. Its estimates count the elements, since
/// their bytes are what costs. So the rows that a run counts, and its time for each, must not correct them.
struct Packing : Implementation {};

}  // namespace DALANG_API dalang
