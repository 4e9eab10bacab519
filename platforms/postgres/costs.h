// What work on a PostgreSQL server, and the ways in and out of it, cost.
#pragma once

#include "dalang/platform/relational_cost.h"
#include "source.h"

namespace dalang::postgres {

/// What a row of a temporary table costs the query that reads it, which can neither use workers nor be split.
constexpr double kTempTableRowNs = 2000;

std::vector<Method> server_methods(const NodePtr& node, const Source& source, Estimates& estimates);
Rates server_rates(const Source& source, const Server& server);
std::vector<Conversion> server_conversions(const Source& source, const Server& server);

}  // namespace dalang::postgres
