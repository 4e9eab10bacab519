// A join on an aggregate's keys drops whole groups, so their rows need not be aggregated. This is what makes a
// correlated subquery over a big table cheap when few outer rows ask for it. The other input is read twice for it.
#include <algorithm>

#include "dalang/plan/effects.h"
#include "dalang/plan/properties.h"
#include "optimizer/place/mappings.h"
#include "optimizer/rewrite/copy.h"

namespace dalang {
namespace {

/// It is offered only when the other input has at most this share of the groups' number of rows.
constexpr double kUsefulShare = 0.2;
/// Larger inputs would cost too much to plan, and to compute, twice.
constexpr size_t kMostNodes = 3;

/// Whether a second evaluation in the same snapshot gives the same rows.
bool is_repeatable(const NodePtr& input) {
  const Nodes nodes = post_order(input);
  return nodes.size() <= kMostNodes && std::ranges::all_of(nodes, [](const NodePtr& node) {
           bool steady = node->is<Scan>() || node->is<Filter>() || node->is<Project>() || node->is<Join>();
           for_each_expr(node->op, [&](const ExprPtr& expr) { steady &= !is_volatile(*expr); });
           return steady;
         });
}

Nodes reduce(const NodePtr& match, size_t side, MappingContext& context) {
  const NodePtr& top = match->inputs[side];
  const NodePtr& grouped = top->is<Project>() ? top->inputs[0] : top;
  const NodePtr& other = match->inputs[1 - side];
  Aggregate aggregate = *grouped->as<Aggregate>();
  const double groups = context.estimates.rows(grouped).expected;
  if (context.estimates.rows(other).expected > kUsefulShare * groups || !is_repeatable(other)) return {};

  Substitution renamed;
  const NodePtr copy = with_new_columns(other, context.columns, renamed);
  Exprs conditions;
  ColumnSet keys;
  for (const auto& key : join_keys(*match)) {
    const auto group = std::ranges::find_if(
        aggregate.groups, [&](const Computed& g) { return equal(*make_ref(g.column), *key->args[side]); });
    if (!key->calls("=") || group == aggregate.groups.end() || !is_harmless(*key) || !is_harmless(*group->expr))
      continue;
    conditions.push_back(make_test("=", {group->expr, substitute(key->args[1 - side], renamed)}));
    collect_columns(*conditions.back(), keys);
  }
  if (conditions.empty()) return {};
  std::vector<Column> columns = copy->columns;
  std::erase_if(columns, [&](const Column& column) { return !keys.contains(column.id); });

  aggregate.phase = Aggregate::Phase::Final;
  const NodePtr wanted =
      make_join(JoinKind::Semi, std::move(conditions), grouped->inputs[0], make_node(copy->op, copy->inputs, columns));
  Nodes inputs = match->inputs;
  inputs[side] = make_node(std::move(aggregate), {wanted}, grouped->columns);
  if (top != grouped) inputs[side] = make_node(top->op, {inputs[side]}, top->columns);
  return {make_node(match->op, std::move(inputs))};
}

}  // namespace

std::vector<Mapping> group_reduction_mappings() {
  const Pattern aggregate{[](const Node& node) {
    const auto* op = node.as<Aggregate>();
    return op != nullptr && op->phase == Aggregate::Phase::Whole && op->sets.empty() && !op->groups.empty() &&
           !is_ordered(*node.inputs[0]);
  }};
  std::vector<Mapping> mappings;
  for (size_t side = 0; side < 2; ++side) {
    const auto drops_groups = [side](const Node& node) {
      return node.as_join(JoinKind::Inner) != nullptr ||
             (side == 1 && node.is<Join>() && node.as<Join>()->kind != JoinKind::Full);
    };
    for (const Pattern& input : {aggregate, Pattern::of<Project>({aggregate})}) {
      Pattern pattern{drops_groups, {{}, {}}};
      pattern.inputs[side] = input;
      mappings.push_back({"group_reduction", std::move(pattern), [side](const NodePtr& match, MappingContext& context) {
                            return reduce(match, side, context);
                          }});
    }
  }
  return mappings;
}

}  // namespace dalang
