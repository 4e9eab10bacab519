#include "sql/lower_recursion.h"

#include <algorithm>

#include "dalang/plan/effects.h"
#include "dalang/plan/loops.h"
#include "dalang/plan/properties.h"

namespace dalang {
namespace {

bool has_volatile(const NodePtr& node) {
  bool found = false;
  for_each_expr(node->op, [&](const ExprPtr& expr) { found |= is_volatile(*expr); });
  return found;
}

bool has_rows(const Node& node) {
  if (const auto* values = node.as<Values>()) return !values->rows.empty();
  return has_exactly_one_row(node) || (node.is<Project>() && has_rows(*node.inputs[0]));
}

/// Whether `term` has no rows when the variable of the loop has none.
bool is_empty_without(const NodePtr& term, int loop) {
  std::set<NodePtr> empty;
  ColumnSet false_marks;
  for (const auto& node : post_order(term)) {
    const auto input = [&](size_t index) { return empty.contains(node->inputs[index]); };
    const auto is_empty = [&](const NodePtr& below) { return empty.contains(below); };
    const auto is_false = [&](const ExprPtr& predicate) {
      return predicate->as<ColumnRef>() != nullptr && uses_any(*predicate, false_marks);
    };
    const bool result = std::visit(
        Overloaded{
            [&](const LoopVariable& variable) { return variable.loop == loop; },
            [&](const Filter& filter) { return input(0) || std::ranges::any_of(filter.predicates, is_false); },
            [&](const Join& join) {
              if (join.kind == JoinKind::Mark && input(1)) false_marks.insert(join.mark.id);
              if (join.kind == JoinKind::Inner || join.kind == JoinKind::Semi) return input(0) || input(1);
              return input(0) && (join.kind != JoinKind::Full || input(1));
            },
            [&](const Aggregate& aggregate) {
              const auto is_total = [](const std::vector<size_t>& set) { return set.empty(); };
              return input(0) && !aggregate.groups.empty() && std::ranges::none_of(aggregate.sets, is_total);
            },
            [&](const SetOperation& set) {
              if (set.kind == SetOperation::Kind::Union) return std::ranges::all_of(node->inputs, is_empty);
              return input(0) || (set.kind == SetOperation::Kind::Intersect && input(1));
            },
            [&](const auto&) { return !node->inputs.empty() && input(0); },
        },
        node->op);
    if (result) empty.insert(node);
  }
  return empty.contains(term);
}

Lowered new_rows(const Lowered& rows, const Loop& loop, ColumnFactory& columns) {
  const NodePtr seen = read_variable(loop, LoopVariable::Kind::History, columns);
  SetOperation except{.kind = SetOperation::Kind::Except, .all = false};
  for (const auto& column : loop.columns) except.columns.push_back(columns.copy(column));
  except.sources = {rows.positions, make_refs(seen->columns)};
  const NodePtr node = make_node(std::move(except), {rows.node, seen});
  return {node, make_refs(node->columns)};
}

/// The inputs of which DuckDB may read only a part to give the node's first rows.
Nodes streamed_inputs(const Node& node) {
  if (node.is<Sort>() || node.is<Aggregate>() || node.is<Loop>()) return {};
  const auto* join = node.as<Join>();
  const auto* set = node.as<SetOperation>();
  if (set != nullptr && set->kind != SetOperation::Kind::Union) return {};
  const bool either_side =
      join == nullptr || join->kind == JoinKind::Inner || join->kind == JoinKind::Left || join->kind == JoinKind::Full;
  return either_side ? node.inputs : Nodes{node.inputs[0]};
}

bool keeps_order(const Node& node) {
  return node.is<Project>() || node.is<Filter>() || node.is<Limit>() || node.is<Unnest>() || node.is<Reuse>();
}

/// The recursion whose first rows are those of the node, if its rows can be streamed.
const Loop* streamed_recursion(const Node& node, LoopScopes& scopes) {
  NodePtr source = node.inputs[0];
  while (keeps_order(*source)) source = source->inputs[0];
  const auto* loop = source->as<Loop>();
  // Each stage of a loop's body runs to its end.
  return loop != nullptr && loop->history && scopes.innermost(source) == 0 ? loop : nullptr;
}

bool has_count(const Node& node) { return node.is<Limit>() && node.as<Limit>()->count; }

}  // namespace

NodePtr read_variable(const Loop& loop, LoopVariable::Kind kind, ColumnFactory& columns) {
  LoopVariable variable{.loop = loop.id, .kind = kind};
  for (const auto& column : loop.columns) {
    variable.fields.push_back(variable.columns.size());
    variable.columns.push_back(columns.copy(column));
  }
  return make_node(std::move(variable));
}

NodePtr make_recursion(Loop loop, Lowered base, Lowered term, bool keeps_duplicates, ColumnFactory& columns) {
  const Nodes body = post_order(term.node);
  // A loop computes only once what does not depend on its variable.
  if (std::ranges::any_of(body, has_volatile)) throw NotLowered("a volatile function in a recursive term");
  // DuckDB runs the term even after an empty base, where a loop has ended.
  if (!has_rows(*base.node) && !is_empty_without(term.node, loop.id)) {
    throw NotLowered("a recursive term that can give rows when it reads none");
  }
  if (!std::ranges::equal(term.positions, loop.columns, {}, &Expr::type, &Column::type)) {
    throw NotLowered("a recursive CTE with unlike columns");
  }

  if (!keeps_duplicates) {
    base = distinct_rows(base, columns);
    term = new_rows(term, loop, columns);
  }
  loop.sources = {base.positions, term.positions};
  loop.guard = 0;
  loop.history = true;
  return make_node(std::move(loop), {base.node, term.node});
}

NodePtr stream_recursions_to_limits(const NodePtr& root) {
  std::set<NodePtr> streaming;  // The first rows of these may be all that is computed of a recursion.
  LoopScopes scopes;
  for (const auto& node : post_order(root)) {
    const auto streams = [&](const NodePtr& input) { return streaming.contains(input); };
    if (!node->is<Loop>() && std::ranges::none_of(streamed_inputs(*node), streams)) continue;
    if (!has_count(*node)) {
      streaming.insert(node);
    } else if (streamed_recursion(*node, scopes) == nullptr) {
      throw NotLowered("a LIMIT that may have to end a recursion through another operator");
    }
  }
  return order_limited_recursions(root);
}

NodePtr order_limited_recursions(const NodePtr& root) {
  std::set<int> limited;
  LoopScopes scopes;
  for (const auto& node : post_order(root)) {
    const Loop* loop = has_count(*node) ? streamed_recursion(*node, scopes) : nullptr;
    if (loop != nullptr && !loop->ordered) limited.insert(loop->id);
  }
  if (limited.empty()) return root;

  return transform(root, [&](const NodePtr& node) {
    Operator op = node->op;
    if (auto* loop = std::get_if<Loop>(&op)) loop->ordered |= limited.contains(loop->id);
    if (auto* reuse = std::get_if<Reuse>(&op)) {
      const Node* source = node.get();
      while (keeps_order(*source)) source = source->inputs[0].get();
      reuse->ordered |= source->is<Loop>() && source->as<Loop>()->ordered;
    }
    return make_node(std::move(op), node->inputs);
  });
}

}  // namespace dalang
