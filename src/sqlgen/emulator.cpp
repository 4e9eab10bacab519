#include "sqlgen/emulator.h"

#include <algorithm>
#include <numeric>

#include "dalang/plan/effects.h"

namespace dalang {
namespace {

/// Each is a pass over the input and a branch of a union, of which engines take only so many.
constexpr size_t kMostGroupingSets = 64;

/// GROUPING has a bit for each argument, the first one highest, which is set if the set leaves that group out.
ExprPtr grouping_value(const GroupingCall& grouping, const std::vector<size_t>& set) {
  Int128 bits = 0;
  for (size_t group : grouping.groups) bits = bits * 2 + (std::ranges::count(set, group) == 0 ? 1 : 0);
  return make_literal(bits, grouping.column.type);
}

/// The rows of one of the aggregate's grouping sets.
NodePtr grouped_by(const std::vector<size_t>& set, const Aggregate& aggregate, NodePtr input) {
  Aggregate plain{.calls = aggregate.calls};
  std::vector<Computed> constants;
  for (size_t i = 0; i < aggregate.groups.size(); ++i) {
    const Computed& group = aggregate.groups[i];
    if (std::ranges::count(set, i) > 0) {
      plain.groups.push_back(group);
    } else {
      constants.push_back({group.column, make_literal({}, group.column.type)});
    }
  }
  for (const auto& grouping : aggregate.groupings)
    constants.push_back({grouping.column, grouping_value(grouping, set)});
  return make_project(std::move(constants), make_node(std::move(plain), {std::move(input)}));
}

}  // namespace

void Emulator::avoid(const Node& node) {
  for (const auto& column : available_columns(node.op, node.inputs)) last_id_ = std::max(last_id_, column.id);
}

NodePtr Emulator::replacement(const Node& node) {
  const DialectFeatures& features = dialect_.features;
  return std::visit(
      Overloaded{
          [&](const Aggregate& op) { return features.grouping_sets ? nullptr : grouping_sets(op, node); },
          [&](const SetOperation& op) { return features.intersect_all ? nullptr : counted_set_operation(op, node); },
          [&](const Join& op) { return join(op, node); },
          [&](const Window& op) { return features.duckdb_syntax ? nullptr : window(op, node); },
          [](const auto&) { return NodePtr(); },
      },
      node.op);
}

NodePtr Emulator::grouping_sets(const Aggregate& aggregate, const Node& node) {
  if (aggregate.sets.empty()) {
    std::vector<size_t> all(aggregate.groups.size());
    std::iota(all.begin(), all.end(), 0);
    return aggregate.groupings.empty() ? nullptr : grouped_by(all, aggregate, node.inputs[0]);
  }
  if (aggregate.sets.size() == 1) return grouped_by(aggregate.sets[0], aggregate, node.inputs[0]);
  if (aggregate.sets.size() > kMostGroupingSets) return nullptr;

  // Keys and arguments are computed once, so that each set sees the same value of a volatile one.
  Operator over_shared = aggregate;
  Project values;
  std::vector<Column> columns;
  for_each_expr(over_shared, [&](ExprPtr& expr) {
    const bool changing = is_volatile(*expr);
    if (!changing && columns_of(*expr).empty()) return;
    const auto is_same = [&](const Computed& value) { return !changing && equal(*value.expr, *expr); };
    const auto index = static_cast<size_t>(std::ranges::find_if(values.computed, is_same) - values.computed.begin());
    if (index == columns.size()) values.computed.push_back({columns.emplace_back(new_column("v", expr->type)), expr});
    expr = make_ref(columns[index]);
  });
  const NodePtr shared = make_node(std::move(values), node.inputs, columns);

  SetOperation all_sets{.columns = defined_columns(node.op)};
  Nodes branches;
  for (const auto& set : aggregate.sets) {
    branches.push_back(grouped_by(set, std::get<Aggregate>(over_shared), reader(shared)));
    all_sets.sources.push_back(make_refs(all_sets.columns));
  }
  return make_node(std::move(all_sets), std::move(branches));
}

/// Numbering the copies of each row makes them distinct, and the plain operation then counts them.
NodePtr Emulator::counted_set_operation(const SetOperation& set, const Node& node) {
  if (set.kind == SetOperation::Kind::Union || !set.all || node.inputs.size() != 2) return nullptr;
  SetOperation plain = set;
  plain.all = false;
  plain.columns.push_back(new_column("copy", TypeId::Int64));
  Nodes inputs = node.inputs;
  for (size_t i = 0; i < inputs.size(); ++i) plain.sources[i].push_back(add_row_number(inputs[i], set.sources[i]));
  return make_node(std::move(plain), std::move(inputs));
}

ExprPtr Emulator::add_column(NodePtr& rows, std::string name, ExprPtr expr) {
  const Column column = new_column(std::move(name), expr->type);
  rows = make_project({{column, std::move(expr)}}, rows);
  return make_ref(column);
}

ExprPtr Emulator::add_row_number(NodePtr& rows, Exprs partition, std::vector<SortKey> order) {
  const Column column = new_column("place", TypeId::Int64);
  const WindowCall call{.call = {column, "row_number"}, .partition = std::move(partition), .order = std::move(order)};
  rows = make_node(Window{{call}}, {rows});
  return make_ref(column);
}

ExprPtr Emulator::add_count(NodePtr& rows, Exprs partition) {
  const Column column = new_column("n", TypeId::Int64);
  const WindowCall call{.call = {column, "count"}, .partition = std::move(partition)};
  rows = make_node(Window{{call}}, {rows});
  return make_ref(column);
}

NodePtr Emulator::reader(const NodePtr& shared) {
  Reuse reuse;
  for (const auto& column : shared->columns) reuse.columns.push_back({column, make_ref(column)});
  if (!shared->is<Input>()) return make_node(std::move(reuse), {shared});
  // The writer reads a bare input in place, and a stream can be read only once.
  NodePtr& copy = input_copies_[shared];
  if (!copy) copy = make_node(Project{}, {shared}, shared->columns);
  return make_node(std::move(reuse), {copy});
}

}  // namespace dalang
