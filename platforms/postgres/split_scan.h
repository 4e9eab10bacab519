// Reading a big table over several connections, by ranges of its pages.
#pragma once

#include "pool.h"
#include "query.h"

namespace dalang::postgres {

/// How many connections the fragment could keep busy with ranges. More than one only for a scan that can be split.
size_t scan_connections(const Fragment& fragment, const PostgresDialect& dialect);

/// Runs such a scan on a stage's connection, and on spare ones as they come free.
void run_split_scan(const Fragment& fragment, const HeldInputs& inputs, StageIo& io, const PostgresDialect& dialect,
                    Pool& pool);

}  // namespace dalang::postgres
