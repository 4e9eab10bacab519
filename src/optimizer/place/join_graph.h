// A tree of inner, semi- and anti-joins as a graph, from which any valid join order can be built.
#pragma once

#include "optimizer/estimate/estimator.h"

namespace dalang {

class JoinGraph {
 public:
  /// One bit for each relation.
  using Set = uint64_t;

  /// Whether the node is a join that can change places with others.
  static bool is_movable(const Node& node);
  JoinGraph(const NodePtr& root, Estimator& estimator);

  const Nodes& relations() const { return relations_; }
  Set all() const { return ~Set{0} >> (64 - relations_.size()); }

  /// Whether two disjoint, valid sets may be joined. A cross product is allowed only where the query has one.
  bool can_join(Set a, Set b) const;
  /// The join of the two sets' nodes. It outputs what is still needed once they are joined.
  NodePtr join(Set a, const NodePtr& left, Set b, const NodePtr& right) const;
  std::shared_ptr<const Profile> profile(Set set);
  /// The expected rows of that profile, which are faster to get alone.
  double rows(Set set);

 private:
  struct Predicate {
    ExprPtr expr;
    Set relations;
  };
  /// Columns that are all equal, each of another relation.
  struct KeyClass {
    std::vector<Predicate> members;
    Set relations = 0;
  };
  /// The right input of a semi- or anti-join. It can be joined to any set that has what its conditions use.
  struct Filtering {
    Join join;
    Set self;
    Set needs;
  };

  Set collect(const NodePtr& node, size_t& room, Exprs& conditions);
  Set relations_of(const Expr& expr) const;
  bool add_equality(const Expr& equality);
  void find_components();
  const Filtering* filtering(Set set) const;
  std::vector<Column> needed_columns(Set set) const;
  std::vector<const Profile*> inner_inputs(Set set) const;
  Exprs inner_conditions(Set set) const;

  NodePtr root_;
  Estimator& estimator_;
  Nodes relations_;
  std::map<ColumnId, Set> owners_;
  std::vector<Predicate> predicates_;
  std::vector<KeyClass> classes_;
  std::vector<Filtering> filterings_;
  Set filtering_relations_ = 0;
  std::vector<Set> components_;
  std::map<Set, std::shared_ptr<const Profile>> profiles_;
  std::map<Set, double> rows_;
};

}  // namespace dalang
