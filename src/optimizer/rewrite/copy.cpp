#include "optimizer/rewrite/copy.h"

namespace dalang {

NodePtr with_new_columns(const NodePtr& node, ColumnFactory& columns, Substitution& renamed) {
  Nodes inputs;
  for (const auto& input : node->inputs)
    inputs.push_back(node->is<Reuse>() ? input : with_new_columns(input, columns, renamed));
  Operator op = node->op;
  for_each_defined(op, [&](Column& column) {
    const ColumnId old = column.id;
    column = columns.copy(column);
    renamed[old] = make_ref(column);
  });
  for_each_expr(op, [&](ExprPtr& expr) { expr = substitute(expr, renamed); });
  std::vector<Column> outputs = node->columns;
  for (auto& column : outputs) column.id = renamed.at(column.id)->as<ColumnRef>()->id;
  return make_node(std::move(op), std::move(inputs), std::move(outputs));
}

}  // namespace dalang
