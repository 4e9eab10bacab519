// What the equalities between a join's inputs keep of their cross product.
#pragma once

#include "optimizer/estimate/profile.h"

namespace dalang {

class JoinKeys {
 public:
  struct Member {
    const Expr* expr;
    size_t input;
    ColumnProfile column;
  };

  /// Expressions that the conditions make equal.
  struct Class {
    std::vector<Member> members;
    /// What they all are after the join.
    double distinct = 1;
    double domain = 1;
    std::optional<double> min;
    std::optional<double> max;
  };

  /// The inputs and the conditions must outlive it.
  JoinKeys(const std::vector<const Profile*>& inputs, const Exprs& conditions);

  const std::vector<Class>& classes() const { return classes_; }
  /// The conditions that are no such equalities.
  const Exprs& others() const { return others_; }
  /// Copies of the inputs' columns that those use.
  ColumnProfiles columns_of_others() const;

  /// The logarithm of the share that is kept, which for many inputs is beyond a double.
  double log_share() const { return log_share_; }
  /// The factors by which that share may be off, around 1.
  Cardinality doubt() const;
  /// Whether the keys pick at most one row of that input.
  bool is_looked_up(size_t input) const;

 private:
  std::optional<size_t> owner(const Expr& expr) const;
  bool add(const Expr& condition);
  size_t class_of(const Expr& expr, size_t input);
  void tighten(Class& key);
  void match(Class& key);
  void correct_composite_keys();
  /// Notes that the share could as well be `factor` times what it is.
  void could_be(double factor);

  const std::vector<const Profile*>& inputs_;
  std::vector<std::pair<ColumnId, size_t>> owners_;  ///< Sorted.
  std::vector<Class> classes_;
  Exprs others_;
  double log_share_ = 0;
  double squared_below_ = 0;  ///< Of the logarithms of the doubts.
  double squared_above_ = 0;
  double confidence_ = 1;
};

}  // namespace dalang
