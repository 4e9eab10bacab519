#pragma once

#include "optimizer/estimate/profile.h"

namespace dalang {

/// The inner join of all inputs. The result does not depend on their order, so all join orders agree on it.
Profile estimate_inner_join(const std::vector<const Profile*>& inputs, const Exprs& conditions);
/// Only its rows, which is faster.
Cardinality inner_join_rows(const std::vector<const Profile*>& inputs, const Exprs& conditions);

/// The left rows that a semi- or anti-join keeps.
Profile estimate_semi_join(Profile left, const Profile& right, const Join& join);

/// A join of any kind.
Profile estimate_join(const Profile& left, const Profile& right, const Join& join);

}  // namespace dalang
