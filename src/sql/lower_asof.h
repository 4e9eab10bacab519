#pragma once

#include "sql/lowered.h"

namespace dalang {

/// An ASOF join as a correlated join, whose domain gets the id `domain`. The positions are those of both inputs.
Lowered lower_asof_join(const Json& json, JoinKind kind, Lowered left, Lowered right, int domain,
                        ColumnFactory& columns);

}  // namespace dalang
