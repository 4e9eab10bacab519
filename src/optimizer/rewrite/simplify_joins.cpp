#include "dalang/plan/properties.h"
#include "optimizer/rewrite/rules.h"

namespace dalang {

void simplify_joins(Plan& plan) {
  plan.root = transform(plan.root, [](const NodePtr& node) {
    if (!node->is<Join>()) return node;
    Join join = *node->as<Join>();
    // NULL can only equal NULL if both sides can be NULL, and engines hash and index plain equalities best.
    const ColumnSet left = ids_of(node->inputs[0]->columns);
    const ColumnSet right = ids_of(node->inputs[1]->columns);
    for (auto& condition : join.conditions) {
      const ExprPtr key = condition->calls("is_not_distinct") ? oriented_comparison(condition, left, right) : nullptr;
      if (key && !key->args[0]->type.is_nested() &&
          (is_never_null(*node->inputs[0], *key->args[0]) || is_never_null(*node->inputs[1], *key->args[1]))) {
        condition = make_test("=", key->args);
      }
    }
    if (join.kind == JoinKind::Single && matches_at_most_once(*make_node(join, node->inputs)))
      join.kind = JoinKind::Left;
    return make_node(std::move(join), node->inputs);
  });
}

}  // namespace dalang
