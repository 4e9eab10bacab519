#include "sql/relation.h"

#include <unordered_map>

#include "dalang/plan/properties.h"

namespace dalang {

std::vector<Field> Relation::fields() const {
  std::vector<Field> fields;
  for (const auto& column : columns) fields.push_back({column.name, column.type});
  return fields;
}

Column referenced_column(const Expr& ref) { return {ref.as<ColumnRef>()->id, ref.type, ref.as<ColumnRef>()->name}; }

Relation replace_nodes(
    const Relation& top,
    const std::function<std::optional<Relation>(const NodePtr& old, const Node& rebuilt)>& replacement) {
  Substitution replaced;
  const auto update = [&](std::vector<Column>& columns) {
    for (auto& column : columns) {
      if (const auto found = replaced.find(column.id); found != replaced.end()) {
        column.id = found->second->as<ColumnRef>()->id;
      }
    }
  };
  std::unordered_map<const Node*, NodePtr> done;
  for (const auto& old : post_order(top.node)) {
    Nodes inputs;
    for (const auto& input : old->inputs) inputs.push_back(done.at(input.get()));
    NodePtr node = old;
    if (inputs != old->inputs) {
      Operator op = old->op;
      for_each_expr(op, [&](ExprPtr& expr) { expr = substitute(expr, replaced); });
      if (auto* join = std::get_if<Join>(&op); join != nullptr && join->correlation) update(join->correlation->columns);
      if (auto* reuse = std::get_if<Reuse>(&op)) reuse->ordered = is_ordered(*inputs[0]);
      node = make_node(std::move(op), std::move(inputs));
    }
    if (const auto other = replacement(old, *node)) {
      for (size_t i = 0; i < old->columns.size(); ++i) replaced[old->columns[i].id] = make_ref(other->columns.at(i));
      node = other->node;
    }
    done[old.get()] = std::move(node);
  }
  Relation result{done.at(top.node.get()), top.columns};
  update(result.columns);
  return result;
}

}  // namespace dalang
