#pragma once

#include "optimizer/estimate/profile.h"

namespace dalang {

/// The share of rows for which all predicates hold. It narrows `columns` to those rows' ranges.
Selectivity apply_predicates(const Exprs& predicates, ColumnProfiles& columns, double rows);

/// The rows for which all predicates hold. `known` replaces the guess at their share.
Profile filtered(Profile profile, const Exprs& predicates, const std::optional<Selectivity>& known = std::nullopt);

}  // namespace dalang
