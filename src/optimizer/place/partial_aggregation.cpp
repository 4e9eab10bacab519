// Rows that agree on all the columns that a join and the grouping use are treated alike by both, so they can be
// merged first. Each merged row then stands for its rows as often as the join repeats it.
#include <algorithm>

#include "dalang/plan/effects.h"
#include "optimizer/place/mappings.h"

namespace dalang {
namespace {

/// Merging that leaves more than this share of the rows cannot pay for itself.
constexpr double kUsefulShare = 0.7;
constexpr double kFewestRowsInPieces = 4000;

bool is_splittable(const Node& node) {
  static const std::set<std::string> functions = {"sum", "count", "min", "max", "bool_and", "bool_or"};
  const auto* aggregate = node.as<Aggregate>();
  return aggregate != nullptr && aggregate->phase != Aggregate::Phase::Final && aggregate->sets.empty() &&
         aggregate->groupings.empty() && std::ranges::all_of(aggregate->calls, [](const AggregateCall& call) {
           return functions.contains(call.function) && !call.distinct && call.order.empty() && call.args.size() <= 1 &&
                  (call.function != "sum" || call.args[0]->type.is_number());
         });
}

/// The aggregation that merges `partials`, one for each call of `whole`. With `may_be_absent`, a NULL partial
/// stands for one row of NULLs that an outer join added.
NodePtr merge(const Aggregate& whole, std::vector<Computed> groups, const std::vector<Column>& partials,
              bool may_be_absent, const NodePtr& input, ColumnFactory& columns) {
  Aggregate final{.groups = std::move(groups), .phase = Aggregate::Phase::Final};
  std::vector<Computed> counts;
  for (size_t i = 0; i < whole.calls.size(); ++i) {
    const AggregateCall& call = whole.calls[i];
    ExprPtr partial = make_ref(partials[i]);
    if (call.function != "count") {
      final.calls.push_back({call.column, call.function, {partial}});
      continue;
    }
    const auto or_else = [](const ExprPtr& expr, int number) {
      return make_call("coalesce", TypeId::Int64, {expr, make_literal(Int128{number}, TypeId::Int64)});
    };
    if (may_be_absent && call.args.empty()) partial = or_else(partial, 1);
    final.calls.push_back({columns.make(call.column.name, TypeId::Int128), "sum", {partial}});
    counts.push_back({call.column, or_else(make_cast(make_ref(final.calls.back().column), TypeId::Int64), 0)});
  }
  const NodePtr merged = make_node(std::move(final), {input});
  return make_project(std::move(counts), merged);
}

NodePtr below_join(const NodePtr& match, size_t side, MappingContext& context) {
  const Aggregate& whole = *match->as<Aggregate>();
  const Node& join_node = *match->inputs[0];
  Join join = *join_node.as<Join>();
  const NodePtr& input = join_node.inputs[side];
  const ColumnSet own = ids_of(input->columns);
  const bool may_be_absent = join.kind == JoinKind::Left && side == 1;
  // The arguments are now computed for rows that the join may drop, and no longer for the rows that it adds.
  for (const auto& call : whole.calls) {
    const auto movable = [&](const ExprPtr& expr) {
      return uses_only(*expr, own) && is_harmless(*expr) && (!may_be_absent || is_null_without(*expr, own));
    };
    if (!std::ranges::all_of(call.args, movable) || (call.filter && (may_be_absent || !movable(call.filter))))
      return nullptr;
  }

  ColumnSet used;
  for (const auto& group : whole.groups) collect_columns(*group.expr, used);
  for (const auto& condition : join.conditions) collect_columns(*condition, used);
  Aggregate partial{.calls = whole.calls, .phase = Aggregate::Phase::Partial};
  Substitution keys;
  for (const auto& column : input->columns) {
    if (!used.contains(column.id)) continue;
    if (!equality_is_identity(column.type)) return nullptr;
    partial.groups.push_back({context.columns.copy(column), make_ref(column)});
    keys[column.id] = make_ref(partial.groups.back().column);
  }
  // Without keys it would give a row even for no input.
  if (partial.groups.empty()) return nullptr;
  std::vector<Column> partials;
  for (auto& call : partial.calls) partials.push_back(call.column = context.columns.copy(call.column));
  Nodes inputs = join_node.inputs;
  inputs[side] = make_node(std::move(partial), {input});
  if (context.estimates.rows(inputs[side]).expected > kUsefulShare * context.estimates.rows(input).expected)
    return nullptr;

  for (auto& condition : join.conditions) condition = substitute(condition, keys);
  std::vector<Computed> groups = whole.groups;
  ColumnSet needed = ids_of(partials);
  for (auto& group : groups) collect_columns(*(group.expr = substitute(group.expr, keys)), needed);
  std::vector<Column> outputs = available_columns(join, inputs);
  std::erase_if(outputs, [&](const Column& column) { return !needed.contains(column.id); });
  const NodePtr joined = make_node(std::move(join), std::move(inputs), std::move(outputs));
  return merge(whole, std::move(groups), partials, may_be_absent, joined, context.columns);
}

Nodes apply_below_join(const NodePtr& match, MappingContext& context) {
  bool changing = false;
  for (const auto* node : {match.get(), match->inputs[0].get()}) {
    for_each_expr(node->op, [&](const ExprPtr& expr) { changing |= is_volatile(*expr); });
  }
  Nodes results;
  for (size_t side = 0; side < 2 && !changing; ++side) {
    if (auto result = below_join(match, side, context)) results.push_back(std::move(result));
  }
  return results;
}

Nodes apply_below_union(const NodePtr& match, MappingContext& context) {
  const Aggregate& whole = *match->as<Aggregate>();
  const Node& all = *match->inputs[0];
  const SetOperation& set = *all.as<SetOperation>();
  SetOperation partials;
  for (const auto& column : defined_columns(whole)) partials.columns.push_back(context.columns.copy(column));
  if (partials.columns.empty()) return {};
  Nodes branches;
  for (size_t i = 0; i < all.inputs.size(); ++i) {
    Substitution sources;
    for (size_t c = 0; c < set.columns.size(); ++c) sources[set.columns[c].id] = set.sources[i][c];
    Operator partial = whole;
    std::get<Aggregate>(partial).phase = Aggregate::Phase::Partial;
    for_each_expr(partial, [&](ExprPtr& expr) { expr = substitute(expr, sources); });
    Exprs& refs = partials.sources.emplace_back();
    for_each_defined(partial, [&](Column& column) { refs.push_back(make_ref(column = context.columns.copy(column))); });
    branches.push_back(make_node(std::move(partial), {all.inputs[i]}));
  }
  std::vector<Computed> groups = whole.groups;
  for (size_t i = 0; i < groups.size(); ++i) groups[i].expr = make_ref(partials.columns[i]);
  const std::vector<Column> calls(partials.columns.begin() + std::ssize(groups), partials.columns.end());
  return {merge(whole, std::move(groups), calls, false, make_node(std::move(partials), std::move(branches)),
                context.columns)};
}

/// A database that looks up the rows that were sent to it can share that out, if its groups are merged afterwards.
Nodes apply_in_pieces(const NodePtr& match, MappingContext& context) {
  std::set<std::string> sources;
  for (const auto& node : post_order(match)) {
    if (const auto* scan = node->as<Scan>()) sources.insert(scan->table->platform);
  }
  const double rows = context.estimates.rows(match->inputs[0]).expected;
  if (sources.size() < 2 || rows < kFewestRowsInPieces || context.estimates.rows(match).expected > kUsefulShare * rows)
    return {};
  const Aggregate& whole = *match->as<Aggregate>();
  Aggregate partial{.groups = whole.groups, .calls = whole.calls, .phase = Aggregate::Phase::Partial};
  std::vector<Computed> groups = whole.groups;
  for (size_t i = 0; i < groups.size(); ++i)
    groups[i].expr = make_ref(partial.groups[i].column = context.columns.copy(groups[i].column));
  std::vector<Column> partials;
  for (auto& call : partial.calls) partials.push_back(call.column = context.columns.copy(call.column));
  if (groups.empty() && partials.empty()) return {};
  return {
      merge(whole, std::move(groups), partials, false, make_node(std::move(partial), match->inputs), context.columns)};
}

}  // namespace

std::vector<Mapping> partial_aggregation_mappings() {
  // Every join order is an alternative already, so a partial aggregate need not be pushed further down one of them.
  const auto is_whole = [](const Node& node) {
    return is_splittable(node) && node.as<Aggregate>()->phase == Aggregate::Phase::Whole;
  };
  const auto is_join = [](const Node& node) { return node.as_join(JoinKind::Inner) || node.as_join(JoinKind::Left); };
  const auto is_union = [](const Node& node) {
    return node.is<SetOperation>() && node.as<SetOperation>()->kind == SetOperation::Kind::Union;
  };
  return {{"partial_aggregation", {is_whole, {{is_join}}}, apply_below_join},
          {"partial_aggregation", {is_whole, {{}}}, apply_in_pieces},
          {"partial_aggregation", {is_splittable, {{is_union}}}, apply_below_union}};
}

}  // namespace dalang
