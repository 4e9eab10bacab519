// How many of a table's rows pass filters, from a sample of its pages and from the server's planner.
#pragma once

#include "statistics.h"

namespace dalang::postgres {

/// As Catalog::probe(), in one round trip.
std::vector<std::optional<Cardinality>> probe_filters(const std::vector<FilterProbe>& probes,
                                                      const StatisticsReader& statistics, const Source& source,
                                                      Pool& pool);

}  // namespace dalang::postgres
