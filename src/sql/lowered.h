// What the parts of the plan's lowering hand each other.
#pragma once

#include "dalang/plan/plan.h"
#include "sql/lower_expression.h"

namespace dalang {

/// A lowered operator, and what DuckDB's positions in its output stand for: column references, or a bare NULL.
struct Lowered {
  NodePtr node;
  Positions positions;
};

inline Column column_of(const ExprPtr& ref) {
  return {ref->as<ColumnRef>()->id, ref->type, ref->as<ColumnRef>()->name};
}

Positions operator+(Positions a, const Positions& b);

NodePtr one_row();

/// Makes each expression a column of `from`, adding those that it lacks.
Positions materialize(Lowered& from, const Exprs& exprs, ColumnFactory& columns,
                      const std::vector<std::string>& names = {});

/// All positions of `rows` must be columns.
Lowered distinct_rows(const Lowered& rows, ColumnFactory& columns);

}  // namespace dalang
