#include "key_bounds.h"

#include <algorithm>

#include "dalang/plan/properties.h"
#include "table.h"

namespace dalang::sqlite {
namespace {

std::optional<size_t> position_of(const Expr& expr, const std::vector<Column>& columns) {
  const auto* ref = expr.as<ColumnRef>();
  const auto found = ref != nullptr ? std::ranges::find(columns, ref->id, &Column::id) : columns.end();
  return found != columns.end() ? std::optional<size_t>(found - columns.begin()) : std::nullopt;
}

/// A filter that every row passes for which `comparison` holds with some row of the input. Null if none is of use.
ExprPtr bound_of(const Expr& comparison, const Scan& scan, const Input& input, const TempTable& rows) {
  const bool from_below = comparison.calls(">") || comparison.calls(">=");
  if (!from_below && !comparison.calls("<") && !comparison.calls("<=")) return nullptr;
  const auto scanned = position_of(*comparison.args[0], scan.columns);
  const auto sent = position_of(*comparison.args[1], input.columns);
  if (!scanned || !sent) return nullptr;
  const Storage& storage = static_cast<const SqliteTable&>(*scan.table).storage[scan.fields[*scanned]];
  const Type& type = comparison.args[1]->type;
  if (!storage.searchable || type == TypeId::Blob || (type == TypeId::Text && !storage.in_order)) return nullptr;
  Value end = from_below ? rows.least(*sent) : rows.greatest(*sent);
  if (is_null(end)) return make_boolean(false);
  return make_test(comparison.as<Call>()->function, {comparison.args[0], make_literal(std::move(end), type)});
}

}  // namespace

NodePtr with_key_bounds(const NodePtr& root, const std::deque<TempTable>& inputs) {
  const NodePtr bounded = transform(root, [&](const NodePtr& node) {
    const Join* join = node->as_join(JoinKind::Semi);
    if (join == nullptr || !node->inputs[0]->is<Scan>() || !node->inputs[1]->is<Input>()) return node;
    const Scan& scan = *node->inputs[0]->as<Scan>();
    const Input& input = *node->inputs[1]->as<Input>();
    Scan narrowed = scan;
    for (const ExprPtr& condition : join->conditions) {
      const ExprPtr comparison = oriented_comparison(condition, ids_of(scan.columns), ids_of(input.columns));
      if (const ExprPtr bound = comparison ? bound_of(*comparison, scan, input, inputs.at(input.slot)) : nullptr) {
        narrowed.filters.push_back(bound);
      }
    }
    if (narrowed.filters.size() == scan.filters.size()) return node;
    return make_node(*join, {make_node(std::move(narrowed), {}, node->inputs[0]->columns), node->inputs[1]},
                     node->columns);
  });
  return bounded == root ? nullptr : make_node(bounded->op, bounded->inputs, root->columns);
}

}  // namespace dalang::sqlite
