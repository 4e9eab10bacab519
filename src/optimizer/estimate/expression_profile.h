#pragma once

#include "optimizer/estimate/profile.h"

namespace dalang {

/// The profile of an expression over these columns of so many rows.
ColumnProfile profile_of(const Expr& expr, const ColumnProfiles& columns, double rows);

/// `expr` without the casts around it that leave its values at their positions.
const Expr& without_casts(const Expr& expr);

/// Whether the type's positions are whole numbers, and few enough that a range says how many values it has.
bool is_discrete(const Type& type);

/// From what is known of its spread, or else of its bounds.
std::optional<Moments> moments_of(const ColumnProfile& column);

}  // namespace dalang
