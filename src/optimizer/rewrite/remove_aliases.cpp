// Until columns are pruned every node passes all of them on, so wherever an alias is visible its original is too.
#include "optimizer/rewrite/rules.h"

namespace dalang {

void remove_aliases(Plan& plan) {
  // Transforming gives a shared node a new address, but its readers keep the ids of their columns.
  std::map<const Node*, int> readers;
  const Nodes nodes = post_order(plan.root);
  for (const auto& node : nodes) {
    if (node->is<Reuse>()) ++readers[node->inputs[0].get()];
  }
  ColumnSet read_once;
  for (const auto& node : nodes) {
    if (node->is<Reuse>() && readers[node->inputs[0].get()] == 1) read_once.merge(ids_of(node->columns));
  }

  Substitution originals;
  const auto original = [&](const Column& column) {
    const auto found = originals.find(column.id);
    return found == originals.end() ? column : Column{found->second->as<ColumnRef>()->id, column.type, column.name};
  };
  plan.root = transform(plan.root, [&](const NodePtr& node) {
    Operator op = node->op;
    for_each_expr(op, [&](ExprPtr& expr) { expr = substitute(expr, originals); });
    if (auto* join = std::get_if<Join>(&op); join != nullptr && join->correlation) {
      for (auto& column : join->correlation->columns) column = original(column);
    }
    if (auto* reuse = std::get_if<Reuse>(&op);
        reuse != nullptr && !reuse->columns.empty() && read_once.contains(reuse->columns[0].column.id)) {
      op = Project{std::vector(reuse->columns)};
    }
    auto* project = std::get_if<Project>(&op);
    if (project == nullptr) return make_node(std::move(op), node->inputs);
    std::erase_if(project->computed, [&](const Computed& computed) {
      return computed.expr->as<ColumnRef>() != nullptr && originals.emplace(computed.column.id, computed.expr).second;
    });
    return make_project(std::move(project->computed), node->inputs[0]);
  });
  for (auto& column : plan.outputs) column = original(column);
}

}  // namespace dalang
