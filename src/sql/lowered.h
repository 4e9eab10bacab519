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

/// All positions of `rows` must be columns.
inline Lowered distinct_rows(const Lowered& rows, ColumnFactory& columns) {
  Aggregate distinct;
  for (const auto& position : rows.positions) distinct.groups.push_back({columns.copy(column_of(position)), position});
  const NodePtr node = make_node(std::move(distinct), {rows.node});
  return {node, make_refs(node->columns)};
}

}  // namespace dalang
