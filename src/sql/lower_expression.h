// DuckDB's bound expressions as ours. Only the lower_ files know the format of DuckDB's plans.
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

inline ExprPtr make_integer(int64_t number) { return make_literal(Int128{number}, TypeId::Int64); }
/// An expression of the type that raises an error when it is evaluated.
inline ExprPtr make_failure(std::string message, Type type) {
  return make_call("error", std::move(type), {make_literal(std::move(message), TypeId::Text)});
}
ExprPtr make_list(Exprs elements, const Type& type);

Type lower_type(const Json& json);
/// Whether a collation is named anywhere in `json`.
bool has_collation(const Json& json);
ExprPtr lower_constant(const Json& json);
ExprPtr lower_expression(const Json& json, const Positions& input);
Exprs lower_expressions(const Json& list, const Positions& input);
/// Our name for one of DuckDB's COMPARE_ kinds.
std::string lower_comparison(std::string_view kind);
std::vector<SortKey> lower_sort_keys(const Json& orders, const Positions& input);
/// The call's column has its type, and no id yet.
AggregateCall lower_aggregate(const Json& json, const Positions& input);
WindowCall lower_window(const Json& json, const Positions& input);

}  // namespace dalang
