#include "dalang/plan/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "dalang/error.h"

namespace dalang {
namespace {

/// How many of its inputs, counted from the first, an operator passes on.
size_t passed_inputs(const Operator& op) {
  return std::visit(Overloaded{
                        [](const Join& join) -> size_t {
                          const bool left_only =
                              join.kind == JoinKind::Semi || join.kind == JoinKind::Anti || join.kind == JoinKind::Mark;
                          return left_only ? 1 : 2;
                        },
                        [](const Filter&) -> size_t { return 1; },
                        [](const Project&) -> size_t { return 1; },
                        [](const Window&) -> size_t { return 1; },
                        [](const Limit&) -> size_t { return 1; },
                        [](const Sort&) -> size_t { return 1; },
                        [](const Unnest&) -> size_t { return 1; },
                        [](const Hinted&) -> size_t { return 1; },
                        [](const auto&) -> size_t { return 0; },
                    },
                    op);
}

void collect(const NodePtr& node, std::unordered_set<const Node*>& seen, Nodes& order) {
  if (!seen.insert(node.get()).second) return;
  for (const auto& input : node->inputs) collect(input, seen, order);
  order.push_back(node);
}

void validate_node(const Node& node) {
  std::unordered_map<ColumnId, Type> known;
  const auto learn = [&](const std::vector<Column>& columns) {
    for (const auto& column : columns) known.emplace(column.id, column.type);
  };
  const auto require = [&](ColumnId id, const Type& type, const std::string& name) {
    const auto found = known.find(id);
    if (found == known.end() || found->second != type) {
      throw InternalError(fmt::format("{} has no column {} of type {}", operator_name(node.op), name, type.sql()));
    }
    return false;
  };
  for (const auto& input : node.inputs) learn(input->columns);
  if (const auto* scan = node.as<Scan>()) learn(scan->columns);
  for_each_expr(node.op, [&](const ExprPtr& expr) {
    any_part(*expr, [&](const Expr& part) {
      const auto* ref = part.as<ColumnRef>();
      return ref != nullptr && require(ref->id, part.type, ref->name);
    });
  });
  known.clear();
  learn(available_columns(node.op, node.inputs));
  for (const auto& column : node.columns) require(column.id, column.type, column.name);
}

}  // namespace

std::vector<Column> available_columns(const Operator& op, const Nodes& inputs) {
  std::vector<Column> columns;
  for (size_t i = 0; i < passed_inputs(op); ++i) {
    columns.insert(columns.end(), inputs[i]->columns.begin(), inputs[i]->columns.end());
  }
  std::ranges::move(defined_columns(op), std::back_inserter(columns));
  return columns;
}

NodePtr make_node(Operator op, Nodes inputs) {
  auto columns = available_columns(op, inputs);
  return make_node(std::move(op), std::move(inputs), std::move(columns));
}

NodePtr make_node(Operator op, Nodes inputs, std::vector<Column> columns) {
  return std::make_shared<const Node>(Node{std::move(op), std::move(inputs), std::move(columns)});
}

NodePtr make_filter(Exprs predicates, NodePtr input) {
  return predicates.empty() ? input : make_node(Filter{std::move(predicates)}, {std::move(input)});
}

NodePtr make_project(std::vector<Computed> computed, NodePtr input) {
  return computed.empty() ? input : make_node(Project{std::move(computed)}, {std::move(input)});
}

NodePtr make_join(JoinKind kind, Exprs conditions, NodePtr left, NodePtr right) {
  return make_node(Join{.kind = kind, .conditions = std::move(conditions)}, {std::move(left), std::move(right)});
}

std::vector<size_t> positions_in(const std::vector<Column>& columns, const Exprs& refs) {
  std::vector<size_t> positions;
  for (const auto& ref : refs) {
    const auto found = std::ranges::find(columns, ref->as<ColumnRef>()->id, &Column::id);
    if (found == columns.end()) throw InternalError("an input lacks the column " + ref->as<ColumnRef>()->name);
    positions.push_back(found - columns.begin());
  }
  return positions;
}

Nodes post_order(const NodePtr& root) {
  std::unordered_set<const Node*> seen;
  Nodes order;
  collect(root, seen, order);
  return order;
}

NodePtr transform(const NodePtr& root, const std::function<NodePtr(const NodePtr&)>& change) {
  std::unordered_map<const Node*, NodePtr> done;
  for (const auto& node : post_order(root)) {
    Nodes inputs;
    for (const auto& input : node->inputs) inputs.push_back(done.at(input.get()));
    const NodePtr rebuilt = inputs == node->inputs ? node : make_node(node->op, std::move(inputs));
    done[node.get()] = change(rebuilt);
  }
  return done.at(root.get());
}

void validate(const NodePtr& root) {
  for (const auto& node : post_order(root)) validate_node(*node);
}

}  // namespace dalang
