// The first n rows of a union or a left join come from the first n rows of each branch, or of the left input.
#include <algorithm>

#include "dalang/plan/effects.h"
#include "dalang/plan/properties.h"
#include "optimizer/rewrite/rules.h"

namespace dalang {
namespace {

/// The first rows of `input` in the order of `keys`, or in its own order when there is none.
NodePtr first_rows(const NodePtr& input, const std::vector<SortKey>& keys, const Limit& limit) {
  const auto keys_within = [&](const NodePtr& node) {
    const ColumnSet columns = ids_of(node->columns);
    return std::ranges::all_of(
        keys, [&](const SortKey& key) { return uses_only(*key.expr, columns) && is_harmless(*key.expr); });
  };
  if (input->is<Project>() && keys_within(input->inputs[0])) {
    return make_node(input->op, {first_rows(input->inputs[0], keys, limit)});
  }
  if (const auto* sort = input->as<Sort>(); sort != nullptr && !sort->limit) {
    return first_rows(input->inputs[0], keys.empty() ? sort->keys : keys, limit);
  }

  Nodes below = input->inputs;
  int64_t needed = 0;
  if (limit.count && !__builtin_add_overflow(*limit.count, limit.offset, &needed)) {
    const auto* set = input->as<SetOperation>();
    if (set != nullptr && set->kind == SetOperation::Kind::Union && keys_within(input)) {
      for (size_t i = 0; i < below.size(); ++i) {
        Substitution sources;
        for (size_t c = 0; c < set->columns.size(); ++c) sources[set->columns[c].id] = set->sources[i][c];
        std::vector<SortKey> own = keys;
        for (auto& key : own) key.expr = substitute(key.expr, sources);
        below[i] = first_rows(below[i], own, {needed});
      }
    } else if (input->as_join(JoinKind::Left) != nullptr && keys_within(below[0])) {
      below[0] = first_rows(below[0], keys, {needed});
    }
  }
  const NodePtr narrowed = below == input->inputs ? input : make_node(input->op, std::move(below));
  return keys.empty() ? make_node(limit, {narrowed}) : make_node(Sort{keys, limit}, {narrowed});
}

}  // namespace

void push_limits(Plan& plan) {
  plan.root = transform(plan.root, [](const NodePtr& node) {
    return node->is<Limit>() ? first_rows(node->inputs[0], {}, *node->as<Limit>()) : node;
  });
}

}  // namespace dalang
