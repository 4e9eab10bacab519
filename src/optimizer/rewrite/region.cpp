#include "optimizer/rewrite/region.h"

#include <algorithm>

#include "dalang/plan/effects.h"
#include "dalang/plan/properties.h"
#include "optimizer/rewrite/conditions.h"

namespace dalang {
namespace {

void collect(const NodePtr& node, bool is_top, Region& region) {
  const auto* filter = node->as<Filter>();
  const auto* join = node->as_join(JoinKind::Inner);
  const Exprs* predicates = filter != nullptr ? &filter->predicates : join != nullptr ? &join->conditions : nullptr;
  const auto stays = [&](const ExprPtr& predicate) {
    return filter != nullptr ? !is_harmless(*predicate) : is_volatile(*predicate);
  };
  if (predicates == nullptr || (!is_top && std::ranges::any_of(*predicates, stays))) {
    region.inputs.push_back(node);
    return;
  }
  for (const auto& input : node->inputs) collect(input, is_top && filter != nullptr, region);
  region.predicates.insert(region.predicates.end(), predicates->begin(), predicates->end());
}

using InputSet = std::set<size_t>;

struct JoinCondition {
  ExprPtr expr;
  InputSet inputs;
};

/// Joins the inputs left-deep. The order hardly matters, as the search for a placement chooses it anew.
NodePtr join_all(const Nodes& inputs, std::vector<JoinCondition> conditions) {
  NodePtr tree = inputs[0];
  InputSet joined = {0};
  const auto completes = [&](const JoinCondition& condition, size_t next) {
    return std::ranges::all_of(condition.inputs, [&](size_t input) { return input == next || joined.contains(input); });
  };
  while (joined.size() < inputs.size()) {
    size_t next = 0;
    for (size_t i = inputs.size(); i-- > 0;) {
      const auto connects = [&](size_t input) {
        return std::ranges::any_of(conditions, [&](const JoinCondition& c) { return completes(c, input); });
      };
      if (!joined.contains(i) && (next == 0 || connects(i) || !connects(next))) next = i;
    }
    Exprs ready;
    std::erase_if(conditions, [&](const JoinCondition& condition) {
      if (completes(condition, next)) ready.push_back(condition.expr);
      return completes(condition, next);
    });
    tree = make_join(JoinKind::Inner, std::move(ready), tree, inputs[next]);
    joined.insert(next);
  }
  return tree;
}

}  // namespace

Region flatten(const NodePtr& node) {
  Region region;
  collect(node, true, region);
  region.predicates = conjuncts(region.predicates);
  return region;
}

bool equates_columns(const Expr& predicate) {
  return predicate.calls("=") && predicate.args[0]->as<ColumnRef>() != nullptr &&
         predicate.args[1]->as<ColumnRef>() != nullptr && predicate.args[0]->type == predicate.args[1]->type &&
         equality_is_identity(predicate.args[0]->type) && !predicate.args[0]->type.is_nested();
}

NodePtr assemble(const Region& region, const std::function<NodePtr(const NodePtr&, Exprs)>& filter) {
  if (region.inputs.size() == 1) return filter(region.inputs[0], region.predicates);
  std::map<ColumnId, size_t> owner;
  for (size_t i = 0; i < region.inputs.size(); ++i) {
    for (const auto& column : region.inputs[i]->columns) owner[column.id] = i;
  }
  const auto inputs_of = [&](const Expr& expr) {
    InputSet inputs;
    for (ColumnId id : columns_of(expr)) inputs.insert(owner.at(id));
    return inputs;
  };
  // An equality between inputs must be a join's key even if it can fail, or the join would be a cross product.
  const auto is_key = [&](const ExprPtr& predicate) {
    if (!predicate->calls("=") || is_volatile(*predicate)) return false;
    const InputSet left = inputs_of(*predicate->args[0]);
    const InputSet right = inputs_of(*predicate->args[1]);
    return !left.empty() && !right.empty() && std::ranges::none_of(left, [&](size_t i) { return right.contains(i); });
  };

  std::vector<Exprs> own(region.inputs.size());
  std::vector<JoinCondition> conditions;
  Exprs above;
  for (auto predicate = region.predicates.begin(); predicate != region.predicates.end(); ++predicate) {
    const InputSet inputs = inputs_of(**predicate);
    // One that can fail stays above the joins that protect it, unless it may itself protect a later key.
    const bool protects_key = inputs.size() == 1 && !is_volatile(**predicate) &&
                              std::any_of(predicate + 1, region.predicates.end(), [&](const ExprPtr& later) {
                                return can_raise(*later) && is_key(later) && uses_any(*later, columns_of(**predicate));
                              });
    if (!is_harmless(**predicate) && !is_key(*predicate) && !protects_key) {
      above.push_back(*predicate);
    } else if (inputs.size() > 1) {
      conditions.push_back({*predicate, inputs});
    } else {
      own[inputs.empty() ? 0 : *inputs.begin()].push_back(*predicate);
    }
  }
  Nodes inputs;
  for (size_t i = 0; i < own.size(); ++i) inputs.push_back(filter(region.inputs[i], std::move(own[i])));
  return make_filter(std::move(above), join_all(inputs, std::move(conditions)));
}

NodePtr assemble(const Region& region) {
  return assemble(region,
                  [](const NodePtr& input, Exprs predicates) { return make_filter(std::move(predicates), input); });
}

}  // namespace dalang
