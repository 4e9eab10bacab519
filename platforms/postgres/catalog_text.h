// The text in which the server's catalogs and plans give lists, values and estimates.
#pragma once

#include <set>

#include "dalang/plan/value.h"
#include "table.h"

namespace dalang::postgres {

/// A constant of type `name[]`.
std::string name_array(const std::set<std::string>& names);

/// The elements of a one-dimensional array without NULLs, or the fields of a record, in which NULL is empty.
std::vector<std::string> parse_list(std::string_view text);
/// 0 if it is none.
double parse_number(std::string_view text);
/// NULL for a value that estimates can do without.
Value parse_value(std::string text, const Type& type, const StoredColumn& stored);

struct PlanEstimate {
  double rows = 1;
  double cost = 0;
};
/// From the first line of a plan: `... (cost=0.00..35.50 rows=2550 width=0)`.
PlanEstimate parse_plan(std::string_view line);

}  // namespace dalang::postgres
