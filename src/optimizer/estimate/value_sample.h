// A column's common values and its histogram are a sample of it that costs nothing to get.
#pragma once

#include "optimizer/estimate/distribution.h"

namespace dalang {

/// The share of the column's rows, other than NULLs, for which a predicate on it alone holds. Nothing if too few of
/// its values are known, or the predicate has a function that is not known here.
std::optional<Selectivity> test_known_values(const Expr& predicate, const ColumnProfile& column);

}  // namespace dalang
