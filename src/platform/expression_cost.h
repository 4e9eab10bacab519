// What a relational engine spends on one row, in nanoseconds.
#pragma once

#include "dalang/platform/relational_cost.h"

namespace dalang {

double expression_cost(const Expr& expr, const RelationalProfile& profile);

/// Of testing predicates in their order, until one fails.
double conditions_cost(const Exprs& predicates, const RelationalProfile& profile);

/// Of filtering a row that a scan has found, and of taking its values if it passes, as the share `passing` does.
double scanned_row_cost(const Scan& scan, double passing, const RelationalProfile& profile);

}  // namespace dalang
