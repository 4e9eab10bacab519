// DuckDB's bound expressions as ours. With lower_plan, this is all that knows the format of DuckDB's plans.
#pragma once

#include "dalang/plan/operators.h"
#include "sql/json.h"

namespace dalang {

/// The plan holds something that we do not know, so the query must run whole in DuckDB.
class NotLowered : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// What each position of an operator's input stands for. Null marks one that we cannot give, such as a row id.
using Positions = Exprs;

Type lower_type(const Json& json);
ExprPtr lower_expression(const Json& json, const Positions& input);
Exprs lower_expressions(const Json& list, const Positions& input);
/// Our name for one of DuckDB's COMPARE_ kinds.
std::string lower_comparison(std::string_view kind);
std::vector<SortKey> lower_sort_keys(const Json& orders, const Positions& input);
/// The call's column has its type, and no id yet.
AggregateCall lower_aggregate(const Json& json, const Positions& input);
WindowCall lower_window(const Json& json, const Positions& input);

}  // namespace dalang
