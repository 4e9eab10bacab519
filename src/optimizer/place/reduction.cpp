#include "optimizer/place/reduction.h"

#include <algorithm>

#include "dalang/plan/effects.h"
#include "dalang/plan/properties.h"

namespace dalang {
namespace {

/// The input of a node in which a test of the keys drops the same rows, and the keys over its columns.
struct Descent {
  size_t input;
  Exprs keys;
};

std::optional<Descent> descent(const Node& node, Exprs keys) {
  Substitution definitions;
  size_t inputs = 1;
  if (const auto* project = node.as<Project>()) {
    for (const auto& [column, expr] : project->computed) definitions[column.id] = expr;
  } else if (const auto* aggregate = node.as<Aggregate>()) {
    if (!aggregate->sets.empty() || aggregate->groups.empty() || is_ordered(*node.inputs[0])) return std::nullopt;
    for (const auto& [column, expr] : aggregate->groups) {
      // A function can tell apart values that are one group, as 0.0 and -0.0.
      const auto is_function_of_it = [&](const ExprPtr& key) {
        return key->as<ColumnRef>() == nullptr && columns_of(*key).contains(column.id);
      };
      if (!equality_is_identity(column.type) && std::ranges::any_of(keys, is_function_of_it)) return std::nullopt;
      definitions[column.id] = expr;
    }
  } else if (const auto* join = node.as<Join>()) {
    if (join->kind == JoinKind::Full) return std::nullopt;
    if (join->kind == JoinKind::Inner) inputs = 2;
  } else if (!node.is<Filter>()) {
    return std::nullopt;
  }
  for (auto& key : keys) key = substitute(key, definitions);
  for (size_t input = 0; input < inputs; ++input) {
    const ColumnSet own = ids_of(node.inputs[input]->columns);
    if (std::ranges::all_of(keys, [&](const ExprPtr& key) { return is_harmless(*key) && uses_only(*key, own); }))
      return Descent{input, std::move(keys)};
  }
  return std::nullopt;
}

class Reducer {
 public:
  Reducer(const Reduce& reduce, Memo& memo, Budget& budget) : reduce_(reduce), memo_(memo), budget_(budget) {}

  NodePtr add(const NodePtr& node, const Exprs& keys) {
    const Group& group = memo_.group_of(node);
    for (const auto& done : done_[&group]) {
      if (std::ranges::equal(done.first, keys, [](const ExprPtr& a, const ExprPtr& b) { return equal(*a, *b); }))
        return done.second;
    }
    NodePtr first;
    for (const auto& alternative : group.alternatives) {
      const auto down = descent(*alternative, keys);
      if (!down || (first && !budget_.spend(1))) continue;
      Nodes inputs = alternative->inputs;
      inputs[down->input] = add(inputs[down->input], down->keys);
      const NodePtr reduced = with_inputs(alternative, std::move(inputs));
      if (first) {
        memo_.add_alternative(memo_.group_of(first), reduced);
      } else {
        memo_.add(first = reduced);
      }
    }
    if (!first) memo_.add(first = reduce_(node, keys));
    done_[&group].emplace_back(keys, first);
    return first;
  }

 private:
  const Reduce& reduce_;
  Memo& memo_;
  Budget& budget_;
  std::map<const Group*, std::vector<std::pair<Exprs, NodePtr>>> done_;
};

}  // namespace

bool reaches_down(const Node& node, const ExprPtr& key) {
  if (!node.is<Project>() && !node.is<Filter>() && !node.is<Aggregate>()) return true;
  const auto down = descent(node, {key});
  return down && (node.is<Aggregate>() || reaches_down(*node.inputs[0], down->keys[0]));
}

NodePtr add_reduced(const NodePtr& node, const Exprs& keys, const Reduce& reduce, Memo& memo, Budget& budget) {
  return Reducer(reduce, memo, budget).add(node, keys);
}

}  // namespace dalang
