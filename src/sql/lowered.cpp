#include "sql/lowered.h"

namespace dalang {

Positions operator+(Positions a, const Positions& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

NodePtr one_row() { return make_node(Values{{}, {{}}}); }

Positions materialize(Lowered& from, const Exprs& exprs, ColumnFactory& columns,
                      const std::vector<std::string>& names) {
  std::vector<Computed> computed;
  Positions positions;
  for (const auto& expr : exprs) {
    if (!expr) throw NotLowered("a row id");
    if (expr->as<ColumnRef>() != nullptr) {
      positions.push_back(expr);
      continue;
    }
    const ExprPtr typed = expr->type == TypeId::Null ? make_cast(expr, TypeId::Int32) : expr;
    const bool named = positions.size() < names.size() && !names[positions.size()].empty();
    computed.push_back({columns.make(named ? names[positions.size()] : "expr", typed->type), typed});
    positions.push_back(make_ref(computed.back().column));
  }
  from.node = make_project(std::move(computed), from.node);
  return positions;
}

Lowered distinct_rows(const Lowered& rows, ColumnFactory& columns) {
  Aggregate distinct;
  for (const auto& position : rows.positions) distinct.groups.push_back({columns.copy(column_of(position)), position});
  const NodePtr node = make_node(std::move(distinct), {rows.node});
  return {node, make_refs(node->columns)};
}

}  // namespace dalang
