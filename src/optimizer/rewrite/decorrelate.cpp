// The right input of a correlated join is computed for each distinct value of some left columns, which it reads from
// Domain leaves; every operator in it keeps the rows of different values apart, and the join's conditions pick each
// left row's own. So a Domain may hold more values than the left input has. In order of preference:
//
//  1. the right input is applied to the left rows themselves, or its correlated predicates become join conditions;
//  2. a Domain whose columns are all equated to others takes its values from those;
//  3. a Domain is the distinct values of the left input, which is then shared.
#include <algorithm>
#include <utility>

#include "dalang/plan/effects.h"
#include "dalang/plan/properties.h"
#include "optimizer/rewrite/copy.h"
#include "optimizer/rewrite/region.h"
#include "optimizer/rewrite/rules.h"

namespace dalang {
namespace {

class Decorrelator {
 public:
  Decorrelator(const NodePtr& node, ColumnFactory& columns, ColumnSet used_outside)
      : join_(*node->as<Join>()),
        correlation_(std::exchange(join_.correlation, std::nullopt).value()),
        left_(node->inputs[0]),
        columns_(columns),
        used_outside_(std::move(used_outside)) {}

  NodePtr run(const NodePtr& original) {
    // Extra values would make the right input evaluate its expressions on rows that no left row asks for.
    const bool tolerates_extra_values = std::ranges::none_of(post_order(original), [&](const NodePtr& node) {
      // A recursion might not end for them.
      bool risky = node->is<Loop>() || (node->as<Join>() != nullptr && node->as<Join>()->kind == JoinKind::Single &&
                                        !matches_at_most_once(*node));
      for_each_expr(node->op, [&](const ExprPtr& expr) { risky |= can_raise(*expr); });
      return risky && domain_count(node) > 0;
    });
    const NodePtr top = find_top_domain(original);
    NodePtr right = original;
    if (tolerates_extra_values)
      right = transform(right, [&](const NodePtr& node) { return take_values_from_peers(node, top); });
    if (domain_count(right) > (top ? 1 : 0)) right = share_left(right, top);
    if (!top) return make_node(join_, {left_, right});

    if (auto applied = apply_to_left(right, top)) return applied;
    if (auto joined = pull_up_predicates(right, top)) return joined;
    if (auto expanded = expand_left(right, top)) return expanded;
    if (tolerates_extra_values)
      right = transform(right, [&](const NodePtr& node) { return take_values_from_peers(node, nullptr); });
    if (domain_count(right) > 0) right = share_left(right, nullptr);
    return make_node(join_, {left_, right});
  }

 private:
  bool is_domain(const NodePtr& node) const {
    return node->is<Domain>() && node->as<Domain>()->id == correlation_.domain;
  }
  size_t domain_count(const NodePtr& root) const {
    return std::ranges::count_if(post_order(root), [&](const NodePtr& node) { return is_domain(node); });
  }

  /// The Domain whose columns the join's conditions compare with the left's, if they reach the top unchanged.
  NodePtr find_top_domain(const NodePtr& right) const {
    for (const auto& node : post_order(right)) {
      if (!is_domain(node)) continue;
      const Exprs links = links_to(node);
      if (std::ranges::all_of(links, [&](const ExprPtr& link) { return contains(join_.conditions, *link); }))
        return node;
    }
    return nullptr;
  }

  Exprs links_to(const NodePtr& domain) const {
    Exprs links;
    for (size_t i = 0; i < domain->columns.size(); ++i) {
      links.push_back(make_test("is_not_distinct", {make_ref(correlation_.columns[i]), make_ref(domain->columns[i])}));
    }
    return links;
  }

  Exprs other_conditions(const NodePtr& domain) const {
    Exprs others = join_.conditions;
    const Exprs links = links_to(domain);
    std::erase_if(others, [&](const ExprPtr& condition) { return contains(links, *condition); });
    return others;
  }

  /// The left input with the domain's columns as names for its own.
  NodePtr left_as(const NodePtr& domain) const {
    std::vector<Computed> aliases;
    for (size_t i = 0; i < domain->columns.size(); ++i)
      aliases.push_back({domain->columns[i], make_ref(correlation_.columns[i])});
    return make_project(std::move(aliases), left_);
  }

  /// If the right input gives exactly one row for each of the domain's, it can do so for each left row instead.
  NodePtr apply_to_left(const NodePtr& right, const NodePtr& domain) const {
    const bool adds_columns =
        join_.kind == JoinKind::Single || join_.kind == JoinKind::Left || join_.kind == JoinKind::Inner;
    if (!adds_columns || !other_conditions(domain).empty()) return nullptr;
    const std::function<NodePtr(const NodePtr&)> rebuild = [&](const NodePtr& node) -> NodePtr {
      if (node == domain) return left_as(domain);
      const auto* join = node->as<Join>();
      const bool keeps_rows =
          node->is<Project>() || (join != nullptr && (join->kind == JoinKind::Single || join->kind == JoinKind::Mark ||
                                                      (join->kind == JoinKind::Left && matches_at_most_once(*node))));
      if (!keeps_rows) return nullptr;
      Nodes inputs = node->inputs;
      inputs[0] = rebuild(inputs[0]);
      return inputs[0] ? make_node(node->op, std::move(inputs)) : nullptr;
    };
    return rebuild(right);
  }

  /// In an inner join, the right input may also drop and repeat the domain's rows, if it takes each on its own.
  NodePtr expand_left(const NodePtr& right, const NodePtr& domain) const {
    if (join_.kind != JoinKind::Inner) return nullptr;
    const std::function<NodePtr(const NodePtr&)> rebuild = [&](const NodePtr& node) -> NodePtr {
      if (node == domain) return left_as(domain);
      const auto* join = node->as<Join>();
      const bool by_row = join != nullptr ? join->kind != JoinKind::Full
                                          : node->is<Project>() || node->is<Filter>() || node->is<Unnest>();
      if (!by_row) return nullptr;
      Nodes inputs = node->inputs;
      NodePtr& side = inputs[node->as_join(JoinKind::Inner) != nullptr && domain_count(inputs[1]) > 0 ? 1 : 0];
      side = rebuild(side);
      return side ? make_node(node->op, std::move(inputs)) : nullptr;
    };
    const NodePtr expanded = rebuild(right);
    return expanded ? make_filter(other_conditions(domain), expanded) : nullptr;
  }

  /// L joined on its domain D with (D joined with X on p) is L joined with X on p.
  NodePtr pull_up_predicates(const NodePtr& right, const NodePtr& domain) const {
    Nodes projects;
    NodePtr core = right;
    for (; core->is<Project>(); core = core->inputs[0]) projects.insert(projects.begin(), core);
    Region region = flatten(core);
    if (std::erase(region.inputs, domain) != 1 || region.inputs.empty()) return nullptr;

    const ColumnSet correlated = ids_of(domain->columns);
    const auto is_correlated = [&](const ExprPtr& expr) { return uses_any(*expr, correlated); };
    Join join = join_;
    join.conditions.clear();
    Region rest{region.inputs, {}};
    for (const auto& predicate : region.predicates) {
      if (is_volatile(*predicate)) return nullptr;
      const bool moves = is_correlated(predicate) || (can_raise(*predicate) && !join.conditions.empty());
      (moves ? join.conditions : rest.predicates).push_back(predicate);
    }
    // Without the domain between them, inputs could be left with no condition that joins them.
    NodePtr inner = assemble(rest);
    const auto is_cross = [](const NodePtr& node) {
      return node->as_join(JoinKind::Inner) && node->as<Join>()->conditions.empty();
    };
    for (NodePtr node = inner; rest.inputs.size() > 1 && !node->inputs.empty(); node = node->inputs[0]) {
      if (is_cross(node) && std::ranges::count(rest.inputs, node) == 0) return nullptr;
    }
    for (const auto& project : projects) {
      for (const auto& computed : project->as<Project>()->computed) {
        if (is_correlated(computed.expr) || !is_harmless(*computed.expr)) return nullptr;
      }
      inner = make_node(project->op, {inner});
    }
    // After an outer join, the domain's columns of a row without a match must be NULL, and the left's are not.
    const bool outer = join.kind == JoinKind::Left || join.kind == JoinKind::Single;
    if (outer && std::ranges::any_of(correlated, [&](ColumnId id) { return used_outside_.contains(id); }))
      return nullptr;
    if (std::ranges::any_of(join.tests, [&](const ExprPtr& test) { return is_correlated(test); })) return nullptr;
    std::ranges::move(other_conditions(domain), std::back_inserter(join.conditions));
    return make_node(std::move(join), {left_as(domain), inner});
  }

  /// In a region, replaces each Domain but `spared` whose columns are all equated to expressions over other inputs.
  NodePtr take_values_from_peers(const NodePtr& node, const NodePtr& spared) const {
    if (node->as_join(JoinKind::Inner) == nullptr) return node;
    Region region = flatten(node);
    const auto found =
        std::ranges::find_if(region.inputs, [&](const NodePtr& input) { return is_domain(input) && input != spared; });
    if (found == region.inputs.end()) return node;
    const NodePtr domain = std::move(*found);
    region.inputs.erase(found);
    const ColumnSet own = ids_of(domain->columns);
    ColumnSet others;
    for (const auto& input : region.inputs) others.merge(ids_of(input->columns));

    std::vector<Computed> definitions;
    Substitution values;
    for (const auto& column : domain->columns) {
      for (auto& predicate : region.predicates) {
        const bool equality = predicate->calls("=") || predicate->calls("is_not_distinct");
        const ExprPtr link = equality ? oriented_comparison(predicate, {column.id}, others) : nullptr;
        if (!link || link->args[0]->as<ColumnRef>() == nullptr || link->args[1]->type != column.type ||
            !equality_is_identity(column.type) || is_volatile(*link)) {
          continue;
        }
        definitions.push_back({column, values[column.id] = link->args[1]});
        predicate = link->calls("=") ? make_test("is_not_null", {link->args[1]}) : make_boolean(true);
        break;
      }
      if (!values.contains(column.id)) return node;
    }
    for (auto& predicate : region.predicates) predicate = substitute(predicate, values);
    return make_project(std::move(definitions), assemble(region));
  }

  /// Replaces each Domain but `spared` by the distinct values of the left input.
  NodePtr share_left(const NodePtr& right, const NodePtr& spared) {
    if (!shared_) {
      // What reads the left input keeps its column ids, so the shared copy gets new ones.
      Substitution renamed;
      shared_ = with_new_columns(left_, columns_, renamed);
      Reuse reader;
      for (const auto& column : left_->columns) reader.columns.push_back({column, renamed.at(column.id)});
      shared_columns_ = std::move(renamed);
      left_ = make_node(std::move(reader), {shared_});
    }
    return transform(right, [&](const NodePtr& node) {
      if (!is_domain(node) || node == spared) return node;
      Reuse reader;
      Aggregate distinct;
      for (size_t i = 0; i < node->columns.size(); ++i) {
        reader.columns.push_back({columns_.copy(node->columns[i]), shared_columns_.at(correlation_.columns[i].id)});
        distinct.groups.push_back({node->columns[i], make_ref(reader.columns.back().column)});
      }
      return make_node(std::move(distinct), {make_node(std::move(reader), {shared_})});
    });
  }

  Join join_;
  Correlation correlation_;
  NodePtr left_;
  NodePtr shared_;
  Substitution shared_columns_;
  ColumnFactory& columns_;
  ColumnSet used_outside_;
};

/// The columns that the plan uses anywhere but in `join` and below it.
ColumnSet used_outside(const Plan& plan, const NodePtr& join) {
  const Nodes inside = post_order(join);
  ColumnSet used = ids_of(plan.outputs);
  for (const auto& node : post_order(plan.root)) {
    if (std::ranges::count(inside, node) > 0) continue;
    for_each_expr(node->op, [&](const ExprPtr& expr) { collect_columns(*expr, used); });
  }
  return used;
}

}  // namespace

void decorrelate(Plan& plan) {
  std::map<int, ColumnSet> used;
  for (const auto& node : post_order(plan.root)) {
    const auto* join = node->as<Join>();
    // Queries that were bound apart may use the same number.
    if (join != nullptr && join->correlation) used[join->correlation->domain].merge(used_outside(plan, node));
  }
  plan.root = transform(plan.root, [&](const NodePtr& node) {
    const auto* join = node->as<Join>();
    if (join == nullptr || !join->correlation) return node;
    return Decorrelator(node, plan.columns, used.at(join->correlation->domain)).run(node->inputs[1]);
  });
}

}  // namespace dalang
