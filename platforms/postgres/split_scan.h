// Reading a big table over several connections, by ranges of its pages.
#pragma once

#include "pool.h"
#include "query.h"

namespace dalang::postgres {

/// How many connections the fragment could keep busy with ranges. More than one only for a scan that can be split.
size_t scan_connections(const Fragment& fragment, const PostgresDialect& dialect);

/// The ranges in which other sessions can read a fragment that has no inputs.
struct ScanRanges {
  /// Locks the table. Rewriting it would move its rows, so some session must hold that lock until all are read.
  std::string lock;
  Statements settings;
  std::vector<std::function<std::string(const std::string& alias)>> restrictions;
};
/// Up to `most` ranges. Nothing if the fragment is not a scan that can be split.
std::optional<ScanRanges> scan_ranges(const Fragment& fragment, const PostgresDialect& dialect, size_t most);

/// Runs a scan that can be split on a stage's connection, and on spare ones as they come free.
void run_split_scan(const Fragment& fragment, const HeldInputs& inputs, StageIo& io, const PostgresDialect& dialect,
                    Pool& pool);

}  // namespace dalang::postgres
