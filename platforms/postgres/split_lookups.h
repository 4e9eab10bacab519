// Looking up many keys over several connections, each of which takes a share of them.
#pragma once

#include "pool.h"
#include "query.h"

namespace dalang::postgres {

/// How many connections the fragment could keep busy so, going by its estimates unless its inputs are known.
size_t lookup_connections(const Fragment& fragment, const HeldInputs* inputs, const PostgresDialect& dialect);

/// Runs a fragment for which that is more than one.
void run_split_lookups(const Fragment& fragment, const HeldInputs& inputs, StageIo& io, const PostgresDialect& dialect,
                       Lease lease, std::vector<Lease> spares);

}  // namespace dalang::postgres
