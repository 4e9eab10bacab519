// A harmless predicate may be evaluated wherever its columns are, as long as the operators that it passes treat rows
// with different values of them apart. One that can fail passes only operators that drop no rows, and never passes
// an earlier predicate. A volatile one passes nothing.
#include <algorithm>
#include <utility>

#include "dalang/plan/effects.h"
#include "dalang/plan/properties.h"
#include "optimizer/rewrite/conditions.h"
#include "optimizer/rewrite/region.h"
#include "optimizer/rewrite/rules.h"

namespace dalang {
namespace {

/// Substituting computed columns into a predicate repeats their expressions. This bounds the growth.
constexpr size_t kLargestPredicate = 20'000;

size_t size_of(const Expr& expr) {
  size_t size = 1;
  for (const auto& arg : expr.args) size += size_of(*arg);
  return size;
}

Substitution definitions(const std::vector<Computed>& computed) {
  Substitution result;
  for (const auto& [column, expr] : computed) result[column.id] = expr;
  return result;
}

/// Removes from `predicates` those that `lower` can restate for the operator's input, and returns them restated.
Exprs take(Exprs& predicates, bool drops_rows, const std::function<ExprPtr(const ExprPtr&)>& lower) {
  Exprs taken;
  Exprs kept;
  for (const auto& predicate : predicates) {
    const ExprPtr lowered = lower(predicate);
    const bool moves = lowered && !is_volatile(*lowered) && (!can_raise(*lowered) || (!drops_rows && kept.empty()));
    (moves ? taken : kept).push_back(moves ? lowered : predicate);
  }
  predicates = std::move(kept);
  return taken;
}

Exprs take_over(Exprs& predicates, const ColumnSet& columns) {
  return take(predicates, true, [&](const ExprPtr& p) { return uses_only(*p, columns) ? p : nullptr; });
}

/// Copies of the harmless predicates on one column, for the columns that equalities tie to it.
Exprs inferred(const Exprs& predicates, const Exprs& equalities) {
  Exprs all = predicates;
  for (size_t i = 0; i < all.size(); ++i) {
    const ExprPtr predicate = all[i];
    const ColumnSet used = columns_of(*predicate);
    if (used.size() != 1 || !is_harmless(*predicate) || predicate->calls("is_not_null")) continue;
    for (const auto& equality : equalities) {
      for (size_t side = 0; side < 2 && equates_columns(*equality); ++side) {
        if (!uses_only(*equality->args[side], used)) continue;
        const ExprPtr copy = substitute(predicate, {{*used.begin(), equality->args[1 - side]}});
        if (!contains(all, *copy)) all.push_back(copy);
      }
    }
  }
  return {all.begin() + static_cast<ptrdiff_t>(predicates.size()), all.end()};
}

class Pusher {
 public:
  /// What a shared node's readers ask of its rows is known only once all were seen, so that takes a second pass.
  NodePtr run(const NodePtr& root) {
    const NodePtr pushed = push(root, {});
    for (const auto& [shared, alternatives] : asked_) {
      if (Exprs any = conjuncts({normalize(make_or(alternatives))}); !any.empty()) needed_[shared] = std::move(any);
    }
    shared_.clear();
    return needed_.empty() ? pushed : push(root, {});
  }

 private:
  NodePtr push(const NodePtr& node, Exprs predicates) {
    if (const auto* filter = node->as<Filter>()) {
      predicates.insert(predicates.begin(), filter->predicates.begin(), filter->predicates.end());
      return push(node->inputs[0], std::move(predicates));
    }
    predicates = conjuncts(predicates);
    if (node->as_join(JoinKind::Inner) != nullptr) return into_region(node, predicates);
    NodePtr result = std::visit([&](const auto& op) { return through(op, node, predicates); }, node->op);
    return make_filter(std::move(predicates), std::move(result));
  }

  NodePtr into_region(const NodePtr& node, const Exprs& predicates) {
    Region region = flatten(node);
    region.predicates.insert(region.predicates.end(), predicates.begin(), predicates.end());
    region.predicates = conjuncts(region.predicates);
    Exprs implied;
    for (const auto& input : region.inputs) {
      const ColumnSet columns = ids_of(input->columns);
      for (const auto& predicate : region.predicates) {
        ExprPtr part = uses_only(*predicate, columns) ? without_overflow(*predicate) : implied_on(predicate, columns);
        if (part) implied.push_back(std::move(part));
      }
    }
    region.predicates.insert(region.predicates.begin(), implied.begin(), implied.end());
    region.predicates = conjuncts(region.predicates);
    implied = inferred(region.predicates, region.predicates);
    region.predicates.insert(region.predicates.begin(), implied.begin(), implied.end());
    return assemble(region, [&](const NodePtr& input, Exprs own) { return push(input, std::move(own)); });
  }

  // Each of these removes from `predicates` those that it moved below the node.

  NodePtr through(const Project& project, const NodePtr& node, Exprs& predicates) {
    const Substitution computed = definitions(project.computed);
    Exprs below = take(predicates, false, [&](const ExprPtr& predicate) {
      const ExprPtr lowered = normalize(substitute(predicate, computed));
      return size_of(*lowered) <= std::max(kLargestPredicate, size_of(*predicate)) ? lowered : nullptr;
    });
    return make_node(project, {push(node->inputs[0], std::move(below))});
  }

  NodePtr through(const Aggregate& aggregate, const NodePtr& node, Exprs& predicates) {
    // A key that is missing from a grouping set is NULL there, whatever the rows hold.
    Substitution keys;
    ColumnSet usable;
    for (size_t i = 0; i < aggregate.groups.size(); ++i) {
      const auto has_key = [&](const std::vector<size_t>& set) { return std::ranges::count(set, i) > 0; };
      const auto& [column, expr] = aggregate.groups[i];
      if (!std::ranges::all_of(aggregate.sets, has_key) || !equality_is_identity(column.type)) continue;
      keys[column.id] = expr;
      usable.insert(column.id);
    }
    Exprs below = take(predicates, false, [&](const ExprPtr& predicate) {
      return uses_only(*predicate, usable) && uses_any(*predicate, usable) ? substitute(predicate, keys) : nullptr;
    });
    return make_node(aggregate, {push(node->inputs[0], std::move(below))});
  }

  NodePtr through(const Window& window, const NodePtr& node, Exprs& predicates) {
    ColumnSet partition;
    for (const auto& column : node->inputs[0]->columns) {
      const auto partitions = [&](const WindowCall& call) { return contains(call.partition, *make_ref(column)); };
      if (equality_is_identity(column.type) && std::ranges::all_of(window.calls, partitions))
        partition.insert(column.id);
    }
    return make_node(window, {push(node->inputs[0], take_over(predicates, partition))});
  }

  NodePtr through(const Sort& sort, const NodePtr& node, Exprs& predicates) {
    Exprs below = take(predicates, false, [&](const ExprPtr& predicate) { return sort.limit ? nullptr : predicate; });
    return make_node(sort, {push(node->inputs[0], std::move(below))});
  }

  NodePtr through(const Unnest& unnest, const NodePtr& node, Exprs& predicates) {
    return make_node(unnest, {push(node->inputs[0], take_over(predicates, ids_of(node->inputs[0]->columns)))});
  }

  NodePtr through(const SetOperation& set, const NodePtr& node, Exprs& predicates) {
    const bool compares = set.kind != SetOperation::Kind::Union;
    ColumnSet usable;
    for (const auto& column : set.columns) {
      if (!compares || equality_is_identity(column.type)) usable.insert(column.id);
    }
    const Exprs below =
        take(predicates, compares, [&](const ExprPtr& p) { return uses_only(*p, usable) ? p : nullptr; });
    Nodes inputs;
    for (size_t i = 0; i < node->inputs.size(); ++i) {
      Substitution sources;
      for (size_t c = 0; c < set.columns.size(); ++c) sources[set.columns[c].id] = set.sources[i][c];
      Exprs own;
      for (const auto& predicate : below) own.push_back(substitute(predicate, sources));
      inputs.push_back(push(node->inputs[i], std::move(own)));
    }
    return make_node(set, std::move(inputs));
  }

  /// A shared node need only give the rows that some reader keeps. Each reader still applies its own predicates.
  NodePtr through(const Reuse& reuse, const NodePtr& node, Exprs& predicates) {
    const Node* shared = node->inputs[0].get();
    Exprs harmless = predicates;
    std::erase_if(harmless, [](const ExprPtr& predicate) { return !is_harmless(*predicate); });
    asked_[shared].push_back(substitute(make_and(std::move(harmless)), definitions(reuse.columns)));
    if (!shared_.contains(shared)) {
      NodePtr pushed = push(node->inputs[0], needed_.contains(shared) ? needed_.at(shared) : Exprs{});
      shared_[shared] = std::move(pushed);
    }
    return make_node(reuse, {shared_[shared]});
  }

  /// A mark that must be true is a semi-join, and one that must be false is an anti-join if it is never NULL.
  NodePtr without_mark(Join join, const NodePtr& node, Exprs& predicates) {
    const ExprPtr mark = make_ref(join.mark);
    const ExprPtr negation = make_test("not", {mark});
    const bool two_valued = std::ranges::all_of(join.tests, [&](const ExprPtr& test) {
      return is_never_null(*node->inputs[0], *test->args[0]) && is_never_null(*node->inputs[1], *test->args[1]);
    });
    const bool wanted = contains(predicates, *mark);
    if (!wanted && !(two_valued && contains(predicates, *negation))) return nullptr;
    std::erase_if(predicates, [&](const ExprPtr& predicate) { return equal(*predicate, wanted ? *mark : *negation); });
    join.kind = wanted ? JoinKind::Semi : JoinKind::Anti;
    join.conditions.insert(join.conditions.end(), join.tests.begin(), join.tests.end());
    join.tests.clear();
    const Computed constant{join.mark, make_boolean(wanted)};
    return push(make_project({constant}, make_node(std::move(join), node->inputs)), std::exchange(predicates, {}));
  }

  /// An outer join whose added rows the predicates all drop need not add them. Null if it stays as it is.
  static NodePtr without_outer_rows(Join join, const NodePtr& node, const Exprs& predicates) {
    const auto drops_nulls = [&](size_t side) {
      const ColumnSet columns = ids_of(node->inputs[side]->columns);
      return std::ranges::any_of(predicates, [&](const ExprPtr& p) { return rejects_nulls(*p, columns); });
    };
    if (join.kind == JoinKind::Left &&
        (drops_nulls(1) || (join.conditions.empty() && has_exactly_one_row(*node->inputs[1])))) {
      join.kind = JoinKind::Inner;
      return make_node(std::move(join), node->inputs);
    }
    if (join.kind != JoinKind::Full || !(drops_nulls(0) || drops_nulls(1))) return nullptr;
    join.kind = JoinKind::Left;
    return make_node(std::move(join), drops_nulls(0) ? node->inputs : Nodes{node->inputs[1], node->inputs[0]});
  }

  NodePtr through(Join join, const NodePtr& node, Exprs& predicates) {
    if (join.kind == JoinKind::Mark) {
      if (auto filtered = without_mark(join, node, predicates)) return filtered;
    }
    if (auto simpler = without_outer_rows(join, node, predicates)) return push(simpler, std::exchange(predicates, {}));
    Exprs left;
    Exprs right;
    const ColumnSet left_columns = ids_of(node->inputs[0]->columns);
    if (join.kind != JoinKind::Full) left = take_over(predicates, left_columns);
    join.conditions = conjuncts(join.conditions);
    if (join.kind != JoinKind::Full && !join.correlation) {
      const ColumnSet right_columns = ids_of(node->inputs[1]->columns);
      right = take_over(join.conditions, right_columns);
      if (join.kind == JoinKind::Semi)
        std::ranges::move(take_over(join.conditions, left_columns), std::back_inserter(left));
      // What holds for a left key holds for the right key of every match.
      Exprs known = flatten(node->inputs[0]).predicates;
      known.insert(known.end(), left.begin(), left.end());
      for (auto& copy : inferred(known, join.conditions)) {
        if (uses_only(*copy, right_columns)) right.push_back(std::move(copy));
      }
    }
    return make_node(std::move(join),
                     {push(node->inputs[0], std::move(left)), push(node->inputs[1], std::move(right))});
  }

  NodePtr through(const auto& op, const NodePtr& node, Exprs& /*predicates*/) {
    Nodes inputs;
    for (const auto& input : node->inputs) inputs.push_back(push(input, {}));
    return inputs.empty() ? node : make_node(op, std::move(inputs));
  }

  std::map<const Node*, NodePtr> shared_;
  std::map<const Node*, Exprs> asked_;   ///< For each shared node, one condition for each reader.
  std::map<const Node*, Exprs> needed_;  ///< The predicates that follow from those.
};

}  // namespace

void push_filters(Plan& plan) { plan.root = Pusher().run(plan.root); }

}  // namespace dalang
