#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <utility>

#include "dalang/plan/properties.h"
#include "optimizer/rewrite/rules.h"

namespace dalang {
namespace {

/// Removes from parallel lists the positions whose column is not needed.
template <class... Lists>
void keep_needed(const ColumnSet& needed, std::vector<Column>& columns, Lists&... lists) {
  for (auto i = std::ssize(columns); i-- > 0;) {
    if (needed.contains(columns[i].id)) continue;
    columns.erase(columns.begin() + i);
    (lists(i), ...);
  }
}

/// Drops what the operator defines and nothing needs.
void narrow(Operator& op, ColumnSet needed) {
  const auto unused = [&](const auto& definition) { return !needed.contains(definition.column.id); };
  const auto from_each = [](std::vector<Exprs>& lists) {
    return [&lists](ptrdiff_t i) {
      for (auto& list : lists) list.erase(list.begin() + i);
    };
  };
  std::visit(Overloaded{
                 [&](Scan& scan) {
                   for (const auto& filter : scan.filters) collect_columns(*filter, needed);
                   auto from_fields = [&](ptrdiff_t i) { scan.fields.erase(scan.fields.begin() + i); };
                   keep_needed(needed, scan.columns, from_fields);
                 },
                 [&](LoopVariable& variable) {
                   auto from_fields = [&](ptrdiff_t i) { variable.fields.erase(variable.fields.begin() + i); };
                   keep_needed(needed, variable.columns, from_fields);
                 },
                 [&](Values& values) {
                   auto from_rows = from_each(values.rows);
                   keep_needed(needed, values.columns, from_rows);
                 },
                 [&](SetOperation& set) {
                   auto from_sources = from_each(set.sources);
                   if (set.kind == SetOperation::Kind::Union) keep_needed(needed, set.columns, from_sources);
                 },
                 [&](Project& project) { std::erase_if(project.computed, unused); },
                 [&](Reuse& reuse) { std::erase_if(reuse.columns, unused); },
                 [&](Window& window) {
                   std::erase_if(window.calls, [&](const WindowCall& call) { return unused(call.call); });
                 },
                 [&](Aggregate& aggregate) {
                   std::erase_if(aggregate.calls, unused);
                   std::erase_if(aggregate.groupings, unused);
                 },
                 [](auto&) {},
             },
             op);
}

/// Whether the node gives exactly the rows of its first input, and nothing else that is needed.
bool does_nothing(const Node& node, const Operator& narrowed, const ColumnSet& needed) {
  if (node.is<Project>() || node.is<Window>()) return defined_columns(narrowed).empty();
  if (const auto* join = node.as_join(JoinKind::Mark)) return !needed.contains(join->mark.id);
  return node.as_join(JoinKind::Left) != nullptr && matches_at_most_once(node) &&
         std::ranges::none_of(node.inputs[1]->columns,
                              [&](const Column& column) { return needed.contains(column.id); });
}

}  // namespace

void prune_columns(Plan& plan) {
  struct Need {
    ColumnSet columns;
    Operator op;
    bool skipped = false;
    NodePtr result;
  };
  const Nodes nodes = post_order(plan.root);
  std::unordered_map<const Node*, Need> needs;
  needs[plan.root.get()].columns = ids_of(plan.outputs);

  // Readers first, since a shared node must give what any of them needs.
  for (const auto& node : std::views::reverse(nodes)) {
    if (!needs.contains(node.get())) continue;
    Need& need = needs[node.get()];
    narrow(need.op = node->op, need.columns);
    need.skipped = does_nothing(*node, need.op, need.columns);
    ColumnSet below = need.columns;
    if (!need.skipped)
      for_each_expr(std::as_const(need.op), [&](const ExprPtr& expr) { collect_columns(*expr, below); });
    for (const auto& input : node->inputs | std::views::take(need.skipped ? 1 : node->inputs.size())) {
      ColumnSet& wanted = needs[input.get()].columns;
      for (const auto& column : input->columns) {
        if (below.contains(column.id)) wanted.insert(column.id);
      }
    }
  }

  for (const auto& node : nodes) {
    if (!needs.contains(node.get())) continue;
    Need& need = needs[node.get()];
    if (need.skipped) {
      need.result = needs[node->inputs[0].get()].result;
      continue;
    }
    Nodes inputs;
    for (const auto& input : node->inputs) inputs.push_back(needs[input.get()].result);
    std::vector<Column> columns = node->columns;
    std::erase_if(columns, [&](const Column& column) { return !need.columns.contains(column.id); });
    need.result = make_node(std::move(need.op), std::move(inputs), std::move(columns));
  }
  plan.root = needs[plan.root.get()].result;
}

void order_outputs(Plan& plan) {
  std::vector<Column> columns;
  for (const auto& output : plan.outputs)
    columns.push_back(*std::ranges::find(plan.root->columns, output.id, &Column::id));
  plan.root = make_node(plan.root->op, plan.root->inputs, std::move(columns));
}

}  // namespace dalang
