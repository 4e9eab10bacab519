#pragma once

#include "sql/lowered.h"

namespace dalang {

/// An ASOF join as a correlated join, whose domain gets the id `domain`. The positions are those of both inputs.
/// `outer_domain` is that of the correlated join in whose right input it is, if any.
Lowered lower_asof_join(const Json& json, JoinKind kind, Lowered left, Lowered right, int domain,
                        std::optional<int> outer_domain, ColumnFactory& columns);

}  // namespace dalang
