#pragma once

#include "session.h"

namespace dalang::duck {

/// For each scan of files, how many rows pass its filters: counted if the files are small, and for Parquet otherwise
/// from the starts of some row groups. The work follows from `worth_ms` and not from the clock, so the same files give
/// the same answer.
std::vector<std::optional<Cardinality>> probe_files(const std::vector<FilterProbe>& probes, JobDatabase& job);

}  // namespace dalang::duck
