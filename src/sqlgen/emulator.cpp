#include "sqlgen/emulator.h"

#include <algorithm>
#include <numeric>

#include "dalang/plan/effects.h"
#include "sqlgen/expression_writer.h"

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
  if (NodePtr simpler = features.volatile_anywhere ? nullptr : draws_apart(node)) return simpler;
  return std::visit(Overloaded{
                        [&](const Aggregate& op) { return features.grouping_sets ? nullptr : grouping_sets(op, node); },
                        [&](const SetOperation& op) { return set_operation(op, node); },
                        [&](const Join& op) { return join(op, node); },
                        [&](const Window& op) { return features.duckdb_syntax ? nullptr : window(op, node); },
                        [](const auto&) { return NodePtr(); },
                    },
                    node.op);
}

/// Each call of random() becomes a column, which forms may then repeat. In a lambda it is called for each element.
NodePtr Emulator::draws_apart(const Node& node) {
  if (node.inputs.size() != 1) return nullptr;
  Project draws;
  const auto as_column = [&](const ExprPtr& part) {
    if (!is_draw(*part)) return part;
    return make_ref(draws.computed.emplace_back(new_column("drawn", part->type), part).column);
  };
  Operator op = node.op;
  for_each_expr(op, [&](ExprPtr& expr) {
    const bool has_lambda = any_part(*expr, [](const Expr& part) { return part.calls("lambda"); });
    if (!has_lambda && !(node.is<Project>() && is_draw(*expr))) expr = transform(expr, as_column);
  });
  if (draws.computed.empty()) return nullptr;
  return make_node(std::move(op), {make_node(std::move(draws), node.inputs)});
}

NodePtr Emulator::grouping_sets(const Aggregate& aggregate, const Node& node) {
  if (aggregate.sets.empty()) {
    std::vector<size_t> all(aggregate.groups.size());
    std::iota(all.begin(), all.end(), 0);
    return aggregate.groupings.empty() ? nullptr : grouped_by(all, aggregate, node.inputs[0]);
  }
  if (aggregate.sets.size() == 1) return grouped_by(aggregate.sets[0], aggregate, node.inputs[0]);
  if (aggregate.sets.size() > kMostGroupingSets && !dialect_.features.unnest) return nullptr;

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
  if (dialect_.features.unnest) return unnested_sets(std::get<Aggregate>(over_shared), shared);

  SetOperation all_sets{.columns = defined_columns(node.op)};
  Nodes branches;
  for (const auto& set : aggregate.sets) {
    branches.push_back(grouped_by(set, std::get<Aggregate>(over_shared), reader(shared)));
    all_sets.sources.push_back(make_refs(all_sets.columns));
  }
  return make_node(std::move(all_sets), std::move(branches));
}

/// One pass: each row is repeated for each set, and has NULL for the keys that the set leaves out.
NodePtr Emulator::unnested_sets(const Aggregate& aggregate, const NodePtr& input) {
  const Column set = new_column("set", TypeId::Int64);
  const Column real = new_column("real", TypeId::Boolean);
  Exprs numbers;
  // An empty set gives a row even without input, so it gets one that no call counts.
  Values seeds{.columns = input->columns};
  seeds.columns.insert(seeds.columns.end(), {set, real});
  for (const auto& members : aggregate.sets) {
    numbers.push_back(number(std::ssize(numbers)));
    if (!members.empty()) continue;
    Exprs& row = seeds.rows.emplace_back();
    for (const auto& column : input->columns) row.push_back(make_literal({}, column.type));
    row.insert(row.end(), {numbers.back(), make_boolean(false)});
  }
  NodePtr rows = make_node(Unnest{{{set, make_call("list_value", Type::list(TypeId::Int64), numbers)}}}, {input});

  Aggregate plain{.groups = {{new_column("set", set.type), make_ref(set)}}, .calls = aggregate.calls};
  if (!seeds.rows.empty()) {
    const Exprs refs = make_refs(seeds.columns);
    rows = make_node(SetOperation{.columns = seeds.columns, .sources = {refs, refs}},
                     {make_project({{real, make_boolean(true)}}, rows), make_node(seeds)});
    for (auto& call : plain.calls) call.filter = call.filter ? make_and({make_ref(real), call.filter}) : make_ref(real);
  }
  for (size_t i = 0; i < aggregate.groups.size(); ++i) {
    Exprs has_key = {make_ref(set)};
    for (size_t s = 0; s < numbers.size(); ++s) {
      if (std::ranges::count(aggregate.sets[s], i) > 0) has_key.push_back(numbers[s]);
    }
    const auto& [column, key] = aggregate.groups[i];
    const ExprPtr null = make_literal({}, column.type);
    plain.groups.push_back(
        {column, has_key.size() == 1 ? null : make_call("case", column.type, {make_test("in", has_key), key, null})});
  }

  std::vector<Computed> groupings;
  for (const auto& grouping : aggregate.groupings) {
    Exprs branches;
    for (size_t s = 0; s < numbers.size(); ++s) {
      if (s + 1 < numbers.size()) branches.push_back(make_test("=", {make_ref(plain.groups[0].column), numbers[s]}));
      branches.push_back(grouping_value(grouping, aggregate.sets[s]));
    }
    groupings.push_back({grouping.column, make_call("case", grouping.column.type, std::move(branches))});
  }
  return make_project(std::move(groupings), make_node(std::move(plain), {rows}));
}

NodePtr Emulator::set_operation(const SetOperation& set, const Node& node) {
  if (set.kind == SetOperation::Kind::Union || node.inputs.size() != 2) return nullptr;
  const bool changes_values =
      !dialect_.features.keeps_negative_zero && !std::ranges::all_of(set.columns, equality_is_identity, &Column::type);
  if (set.all) return changes_values || !dialect_.features.intersect_all ? counted_set_operation(set, node) : nullptr;
  if (!changes_values) return nullptr;
  Aggregate distinct;
  Exprs alike;
  for (size_t i = 0; i < set.columns.size(); ++i) {
    distinct.groups.push_back({set.columns[i], set.sources[0][i]});
    alike.push_back(make_test("is_not_distinct", {set.sources[0][i], set.sources[1][i]}));
  }
  const JoinKind kind = set.kind == SetOperation::Kind::Intersect ? JoinKind::Semi : JoinKind::Anti;
  return make_node(std::move(distinct), {make_join(kind, std::move(alike), node.inputs[0], node.inputs[1])});
}

/// Numbering the copies of each row makes them distinct, and the plain operation then counts them.
NodePtr Emulator::counted_set_operation(const SetOperation& set, const Node& node) {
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
