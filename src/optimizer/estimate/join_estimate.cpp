// Keys are taken to be foreign keys: the values of the side with fewer of them are among the other side's.
#include "optimizer/estimate/join_estimate.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "dalang/plan/properties.h"

namespace dalang {
namespace {

struct Member {
  ExprPtr expr;
  size_t input;
  ColumnProfile column;
};

/// Expressions that the conditions make equal.
using KeyClass = std::vector<Member>;

/// A column with only a bound on its values has no more of them than the key that it refers to.
void tighten(KeyClass& members) {
  double fewest = INFINITY;
  for (const auto& member : members) fewest = std::min(fewest, member.column.table_distinct);
  for (auto& member : members) {
    if (member.column.measured) continue;
    member.column.distinct = std::min(member.column.distinct, fewest);
    member.column.table_distinct = fewest;
  }
}

class KeyClasses {
 public:
  explicit KeyClasses(const std::vector<const Profile*>& inputs) : inputs_(inputs) {}

  /// False if the condition is no equality between two inputs.
  bool add(const Expr& condition) {
    if (!condition.calls("=") && !condition.calls("is_not_distinct")) return false;
    const auto left = owner(*condition.args[0]);
    const auto right = owner(*condition.args[1]);
    if (!left || !right || *left == *right) return false;
    const size_t a = class_of(condition.args[0], *left);
    const size_t b = class_of(condition.args[1], *right);
    if (a == b) return true;
    classes[a].insert(classes[a].end(), classes[b].begin(), classes[b].end());
    classes.erase(classes.begin() + static_cast<ptrdiff_t>(b));
    return true;
  }

  std::vector<KeyClass> classes;

 private:
  std::optional<size_t> owner(const Expr& expr) const {
    const ColumnSet used = columns_of(expr);
    for (size_t i = 0; i < inputs_.size() && !used.empty(); ++i) {
      if (std::ranges::all_of(used, [&](ColumnId id) { return inputs_[i]->columns.contains(id); })) return i;
    }
    return std::nullopt;
  }

  size_t class_of(const ExprPtr& expr, size_t input) {
    for (size_t c = 0; c < classes.size(); ++c) {
      if (std::ranges::any_of(classes[c], [&](const Member& member) { return equal(*member.expr, *expr); })) return c;
    }
    classes.push_back({{expr, input, profile_of(*expr, inputs_[input]->columns, inputs_[input]->rows.expected)}});
    return classes.size() - 1;
  }

  const std::vector<const Profile*>& inputs_;
};

/// The columns of a key of several are not independent: a table has no more combinations of them than rows.
/// This is the factor by which taking them as independent underestimates the join.
double composite_key_correction(const std::vector<KeyClass>& classes) {
  struct Pair {
    double combinations = 1;
    double largest = 1;
    double rows_a = 1;
    double rows_b = 1;
  };
  std::map<std::pair<size_t, size_t>, Pair> pairs;
  for (const auto& members : classes) {
    for (const auto& a : members) {
      for (const auto& b : members) {
        if (a.input >= b.input) continue;
        Pair& pair = pairs[{a.input, b.input}];
        const double distinct = std::max(a.column.distinct, b.column.distinct);
        pair = {pair.combinations * distinct, std::max(pair.largest, distinct),
                std::max(pair.rows_a, a.column.table_rows), std::max(pair.rows_b, b.column.table_rows)};
      }
    }
  }
  double correction = 1;
  for (const auto& [inputs, pair] : pairs) {
    correction = std::max(correction, pair.combinations / std::max(pair.largest, std::min(pair.rows_a, pair.rows_b)));
  }
  return correction;
}

}  // namespace

Profile estimate_inner_join(const std::vector<const Profile*>& inputs, const Exprs& conditions) {
  Profile result{Cardinality::exact(1), {}};
  KeyClasses keys(inputs);
  Exprs others;
  for (const auto& condition : conditions) {
    if (!keys.add(*condition)) others.push_back(condition);
  }
  // Logarithms, since the product of many tables' rows is beyond a double long before the keys bring it back.
  double log_rows = 0;
  Selectivity doubt;
  for (const Profile* input : inputs) {
    const Cardinality& rows = input->rows;
    log_rows += std::log(std::max(rows.expected, 1e-3));
    doubt = doubt * Selectivity{1, std::max(rows.high, 1.0) / std::max(rows.expected, 1.0), rows.confidence};
    result.columns.insert(input->columns.begin(), input->columns.end());
  }
  std::map<ColumnId, double> key_values;
  for (auto& members : keys.classes) {
    tighten(members);
    const double fewest =
        std::ranges::min(members, {}, [](const Member& m) { return m.column.distinct; }).column.distinct;
    log_rows += std::log(fewest);
    for (const auto& member : members) {
      log_rows += std::log(std::max(1 - member.column.null_fraction, 1e-3) / member.column.distinct);
      if (const auto* ref = member.expr->as<ColumnRef>()) key_values[ref->id] = fewest;
      doubt = doubt * (member.column.measured ? Selectivity{1, 1.5, 0.8} : Selectivity{1, 2, 0.6});
    }
  }
  const double joined = std::exp(std::min(log_rows, 69.0)) * composite_key_correction(keys.classes);
  const Selectivity rest = apply_predicates(others, result.columns, joined);
  const double rows = std::max(joined * rest.share, 1.0);
  doubt = doubt * rest;

  for (const Profile* input : inputs) {
    Profile part = *input;
    part.resize(Cardinality::exact(std::min(rows, input->rows.expected)));
    for (const auto& [id, column] : part.columns) {
      double& distinct = result.columns[id].distinct;
      distinct = std::min({distinct, column.distinct, key_values.contains(id) ? key_values[id] : distinct});
    }
  }
  result.rows = Cardinality::about(rows, std::max(doubt.spread, 1.0), doubt.confidence);
  return result;
}

Profile estimate_semi_join(Profile left, const Profile& right, const Join& join) {
  const std::vector<const Profile*> inputs = {&left, &right};
  KeyClasses keys(inputs);
  Selectivity matched{1, 2, 0.6};
  for (const auto& condition : join.conditions) {
    // With several candidates for each row, another condition fails for all of them less often than for one.
    if (!keys.add(*condition)) matched = matched * Selectivity{0.7, 1.5, 0.4};
  }
  double share = 1;
  for (auto& members : keys.classes) {
    tighten(members);
    std::ranges::sort(members, {}, &Member::input);
    const ColumnProfile& probe = members.front().column;
    const ColumnProfile& found = members.back().column;
    share = std::min(share, found.distinct / std::max(probe.table_distinct, found.table_distinct));
  }
  matched.share *= share;
  // Few would ask for the rows without a match if there were none.
  if (join.kind == JoinKind::Anti) matched.share = std::max(1 - matched.share, 0.2);
  left.resize(left.rows * matched);
  return left;
}

}  // namespace dalang
