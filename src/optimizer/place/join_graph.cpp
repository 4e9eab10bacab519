#include "optimizer/place/join_graph.h"

#include <algorithm>
#include <bit>

#include "dalang/plan/effects.h"
#include "optimizer/estimate/join_estimate.h"
#include "optimizer/rewrite/region.h"

namespace dalang {
namespace {

using Set = JoinGraph::Set;

bool within(Set part, Set whole) { return (part & ~whole) == 0; }

}  // namespace

bool JoinGraph::is_movable(const Node& node) {
  const auto* join = node.as<Join>();
  if (join == nullptr) return false;
  const bool kind = join->kind == JoinKind::Inner || join->kind == JoinKind::Semi || join->kind == JoinKind::Anti;
  return kind && std::ranges::all_of(join->conditions, [](const ExprPtr& c) { return is_harmless(*c); });
}

JoinGraph::JoinGraph(const NodePtr& root, Estimator& estimator) : root_(root), estimator_(estimator) {
  Exprs conditions;
  size_t room = 63;
  collect(root, room, conditions);
  for (const auto& condition : conditions) {
    if (equates_columns(*condition) && add_equality(*condition)) continue;
    // A condition on one relation or none is applied with the first join that has that one, or the first of all.
    predicates_.push_back({condition, std::max(relations_of(*condition), Set{1})});
  }
  find_components();
}

Set JoinGraph::collect(const NodePtr& node, size_t& room, Exprs& conditions) {
  const auto add = [&](const NodePtr& relation) {
    const Set self = Set{1} << relations_.size();
    relations_.push_back(relation);
    for (const auto& column : relation->columns) owners_[column.id] = self;
    return self;
  };
  if (room == 0 || !is_movable(*node)) return add(node);
  --room;
  const Join& join = *node->as<Join>();
  const Set left = collect(node->inputs[0], room, conditions);
  if (join.kind == JoinKind::Inner) {
    conditions.insert(conditions.end(), join.conditions.begin(), join.conditions.end());
    return left | collect(node->inputs[1], room, conditions);
  }
  const Set self = add(node->inputs[1]);
  const Set needs = relations_of(*make_and(join.conditions)) & ~self;
  filterings_.push_back({join, self, needs != 0 ? needs : left & -left});
  filtering_relations_ |= self;
  return left | self;
}

Set JoinGraph::relations_of(const Expr& expr) const {
  Set set = 0;
  for (ColumnId id : columns_of(expr)) set |= owners_.at(id);
  return set;
}

/// False if it would put two columns of one relation into a class, whose equality no join would then test.
bool JoinGraph::add_equality(const Expr& equality) {
  const auto class_of = [&](const ExprPtr& column) -> size_t {
    for (size_t c = 0; c < classes_.size(); ++c) {
      if (std::ranges::any_of(classes_[c].members, [&](const Predicate& m) { return equal(*m.expr, *column); }))
        return c;
    }
    classes_.push_back({{{column, relations_of(*column)}}, relations_of(*column)});
    return classes_.size() - 1;
  };
  const size_t a = class_of(equality.args[0]);
  const size_t b = class_of(equality.args[1]);
  if (a == b) return classes_[a].members.size() > 1;
  if ((classes_[a].relations & classes_[b].relations) != 0) return false;
  classes_[a].members.insert(classes_[a].members.end(), classes_[b].members.begin(), classes_[b].members.end());
  classes_[a].relations |= classes_[b].relations;
  classes_.erase(classes_.begin() + static_cast<ptrdiff_t>(b));
  return true;
}

void JoinGraph::find_components() {
  const auto connect = [&](Set edge) {
    std::erase_if(components_, [&](Set component) {
      if ((component & edge) != 0) edge |= component;
      return (component & edge) != 0;
    });
    components_.push_back(edge);
  };
  for (Set rest = all() & ~filtering_relations_; rest != 0; rest &= rest - 1) connect(rest & -rest);
  for (const auto& key : classes_) connect(key.relations);
  for (const auto& predicate : predicates_) {
    if (std::popcount(predicate.relations) == 2) connect(predicate.relations);
  }
}

const JoinGraph::Filtering* JoinGraph::filtering(Set set) const {
  const auto found = std::ranges::find(filterings_, set, &Filtering::self);
  return found != filterings_.end() ? &*found : nullptr;
}

bool JoinGraph::can_join(Set a, Set b) const {
  if (const Filtering* right = filtering(b)) return within(right->needs, a);
  if (const Filtering* left = filtering(a)) return within(left->needs, b);
  const auto spans = [&](Set set) { return (set & a) != 0 && (set & b) != 0; };
  const auto is_whole = [&](Set component) {
    return within(component, a) || within(component, b) || (component & (a | b)) == 0;
  };
  return std::ranges::any_of(classes_, [&](const KeyClass& key) { return spans(key.relations); }) ||
         std::ranges::any_of(predicates_,
                             [&](const Predicate& p) { return spans(p.relations) && within(p.relations, a | b); }) ||
         std::ranges::all_of(components_, is_whole);
}

std::vector<Column> JoinGraph::needed_columns(Set set) const {
  if (set == all()) return root_->columns;
  ColumnSet needed = ids_of(root_->columns);
  for (const auto& predicate : predicates_) {
    if (!within(predicate.relations, set)) collect_columns(*predicate.expr, needed);
  }
  for (const auto& pending : filterings_) {
    if (!within(pending.self, set)) collect_columns(*make_and(pending.join.conditions), needed);
  }
  for (const auto& key : classes_) {
    const auto first = std::ranges::find_if(key.members, [&](const Predicate& m) { return within(m.relations, set); });
    if (first != key.members.end() && !within(key.relations, set)) collect_columns(*first->expr, needed);
  }
  std::vector<Column> columns;
  for (Set rest = set & ~filtering_relations_; rest != 0; rest &= rest - 1) {
    for (const auto& column : relations_[std::countr_zero(rest)]->columns) {
      if (needed.contains(column.id)) columns.push_back(column);
    }
  }
  return columns;
}

NodePtr JoinGraph::join(Set a, const NodePtr& left, Set b, const NodePtr& right) const {
  if (filtering(a) != nullptr) return join(b, right, a, left);
  Join join = filtering(b) != nullptr ? filtering(b)->join : Join{};
  for (const auto& key : classes_) {
    const auto in = [&](Set set) {
      return std::ranges::find_if(key.members, [&](const Predicate& m) { return within(m.relations, set); });
    };
    if (in(a) != key.members.end() && in(b) != key.members.end())
      join.conditions.push_back(make_test("=", {in(a)->expr, in(b)->expr}));
  }
  NodePtr first = left;
  for (const auto& [expr, relations] : predicates_) {
    const auto applied_in = [&](Set set) { return within(relations, set) && !std::has_single_bit(set); };
    if (!within(relations, a | b) || applied_in(a) || applied_in(b)) continue;
    if (join.kind == JoinKind::Inner) {
      join.conditions.push_back(expr);
    } else {
      first = make_filter({expr}, first);
    }
  }
  return make_node(std::move(join), {first, right}, needed_columns(a | b));
}

std::vector<const Profile*> JoinGraph::inner_inputs(Set set) const {
  std::vector<const Profile*> inputs;
  for (Set rest = set & ~filtering_relations_; rest != 0; rest &= rest - 1) {
    inputs.push_back(&estimator_.profile(relations_[std::countr_zero(rest)]));
  }
  return inputs;
}

Exprs JoinGraph::inner_conditions(Set set) const {
  Exprs conditions;
  for (const auto& predicate : predicates_) {
    if (within(predicate.relations, set)) conditions.push_back(predicate.expr);
  }
  for (const auto& key : classes_) {
    ExprPtr previous;
    for (const auto& [column, relation] : key.members) {
      if (!within(relation, set)) continue;
      if (previous) conditions.push_back(make_test("=", {previous, column}));
      previous = column;
    }
  }
  return conditions;
}

double JoinGraph::rows(Set set) {
  if ((set & filtering_relations_) != 0) return profile(set)->rows.expected;
  const auto [known, is_new] = rows_.try_emplace(set);
  if (is_new) known->second = inner_join_rows(inner_inputs(set), inner_conditions(set)).expected;
  return known->second;
}

std::shared_ptr<const Profile> JoinGraph::profile(Set set) {
  if (const auto known = profiles_.find(set); known != profiles_.end()) return known->second;
  Profile result = estimate_inner_join(inner_inputs(set), inner_conditions(set));
  for (const auto& pending : filterings_) {
    if (!within(pending.self, set)) continue;
    result = estimate_semi_join(std::move(result), estimator_.profile(relations_[std::countr_zero(pending.self)]),
                                pending.join);
  }
  return profiles_[set] = std::make_shared<const Profile>(std::move(result));
}

}  // namespace dalang
