// Keys are taken to be foreign keys: the values of the side that draws from fewer are among those that the other draws
// from. Filters on the two sides are taken as independent.
#include "optimizer/estimate/join_keys.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "optimizer/estimate/distribution.h"
#include "optimizer/estimate/expression_profile.h"

namespace dalang {
namespace {

using Member = JoinKeys::Member;

/// Statistics lag behind the data, so ranges that do not meet are not taken as a join without rows.
constexpr double kLeastOverlap = 0.01;
/// A table with this many times more keys than are referred to, as a calendar, is filtered for those that are.
constexpr double kMostlyUnused = 4;
constexpr double kNotableSkew = 2;

/// A column in which a sample met hardly any value twice has at least so many.
constexpr double kManyValues = 5000;
/// Values that are on average so far apart were picked from more.
constexpr double kSparse = 100;

/// Whether `few` has only some of the values of a column whose values were not counted.
bool is_short_list(const ColumnProfile& few, const ColumnProfile& column) {
  if (few.table_distinct >= kManyValues) return false;
  const bool is_sparse = few.min && few.max && *few.max - *few.min > kSparse * few.table_distinct;
  return has_many_values(column) || (column.min && is_sparse);
}

double domain_of(const Member& member) { return member.column.domain; }

/// The chance that a row of each has the same value.
double chance_of_equal(const ColumnProfile& a, const ColumnProfile& b) {
  const auto& left = a.distribution->common();
  const auto& right = b.distribution->common();
  double both = 0;
  double matches = 0;
  double left_matched = 0;
  double right_matched = 0;
  for (auto x = left.begin(), y = right.begin(); x != left.end() && y != right.end();) {
    const auto order = x->point <=> y->point;
    if (order == 0) {
      both += x->share * y->share;
      left_matched += x->share;
      right_matched += y->share;
      ++matches;
    }
    if (order <= 0) ++x;
    if (order >= 0) ++y;
  }
  // Any two other rows may meet, unless each has a common value that the other side's list lacks.
  const double apart = (1 - a.distribution->rest() - left_matched) * (1 - b.distribution->rest() - right_matched);
  const double others = std::max((1 - left_matched) * (1 - right_matched) - apart, 0.0);
  return both + others / std::max(std::max(a.domain, b.domain) - matches, 1.0);
}

/// How many times more rows meet than if all values were as common.
double skew_factor(const std::vector<Member>& members) {
  std::vector<const ColumnProfile*> listed;
  for (const auto& member : members) {
    const ColumnProfile& column = member.column;
    if (column.distribution && !column.distribution->common().empty() && column.to.rows - column.from.rows >= 1) {
      listed.push_back(&column);
    }
  }
  if (listed.size() < 2) return 1;
  const auto skew = [](const ColumnProfile* column) { return std::pair(column->distribution->skew(), column->domain); };
  std::ranges::partial_sort(listed, listed.begin() + 2, std::greater(), skew);
  if (listed[0]->distribution->skew() < kNotableSkew) return 1;
  return std::max(chance_of_equal(*listed[0], *listed[1]) * std::max(listed[0]->domain, listed[1]->domain), 1e-4);
}

}  // namespace

JoinKeys::JoinKeys(const std::vector<const Profile*>& inputs, const Exprs& conditions) : inputs_(inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    for (const auto& [id, column] : inputs[i]->columns) owners_.emplace_back(id, i);
  }
  std::ranges::sort(owners_);
  for (const auto& condition : conditions) {
    if (!add(*condition)) others_.push_back(condition);
  }
  for (auto& key : classes_) {
    tighten(key);
    match(key);
  }
  correct_composite_keys();
}

std::optional<size_t> JoinKeys::owner(const Expr& expr) const {
  if (const auto* ref = expr.as<ColumnRef>()) {
    const auto found = std::ranges::lower_bound(owners_, std::pair(ref->id, size_t{0}));
    return found != owners_.end() && found->first == ref->id ? std::optional(found->second) : std::nullopt;
  }
  const ColumnSet used = columns_of(expr);
  for (size_t i = 0; i < inputs_.size() && !used.empty(); ++i) {
    if (std::ranges::all_of(used, [&](ColumnId id) { return inputs_[i]->columns.contains(id); })) return i;
  }
  return std::nullopt;
}

/// False if the condition is no equality between two inputs.
bool JoinKeys::add(const Expr& condition) {
  if (!condition.calls("=") && !condition.calls("is_not_distinct")) return false;
  const Expr& first = without_casts(*condition.args[0]);
  const Expr& second = without_casts(*condition.args[1]);
  const auto left = owner(first);
  const auto right = owner(second);
  if (!left || !right || *left == *right) return false;
  const size_t a = class_of(first, *left);
  const size_t b = class_of(second, *right);
  if (a == b) return true;
  std::ranges::move(classes_[b].members, std::back_inserter(classes_[a].members));
  classes_.erase(classes_.begin() + static_cast<ptrdiff_t>(b));
  return true;
}

size_t JoinKeys::class_of(const Expr& expr, size_t input) {
  const auto is_it = [&](const Member& member) { return member.input == input && equal(*member.expr, expr); };
  for (size_t c = classes_.size(); c-- > 0;) {
    if (std::any_of(classes_[c].members.rbegin(), classes_[c].members.rend(), is_it)) return c;
  }
  const Profile& profile = *inputs_[input];
  classes_.emplace_back().members.push_back({&expr, input, profile_of(expr, profile.columns, profile.rows.expected)});
  return classes_.size() - 1;
}

ColumnProfiles JoinKeys::columns_of_others() const {
  ColumnSet used;
  for (const auto& condition : others_) collect_columns(*condition, used);
  ColumnProfiles columns;
  for (const auto& [id, input] : owners_) {
    if (used.contains(id)) columns[id] = inputs_[input]->columns.at(id);
  }
  return columns;
}

void JoinKeys::could_be(double factor) {
  const double distance = std::log(factor);
  (factor < 1 ? squared_below_ : squared_above_) += distance * distance;
}

Cardinality JoinKeys::doubt() const {
  return {1, std::exp(-std::sqrt(squared_below_)), std::exp(std::sqrt(squared_above_)), confidence_};
}

/// A column with only a bound on its values has no more of them than the key that it refers to.
void JoinKeys::tighten(Class& key) {
  const auto table_distinct = [](const Member& member) { return member.column.table_distinct; };
  const ColumnProfile fewest = std::ranges::min_element(key.members, {}, table_distinct)->column;
  for (auto& member : key.members) {
    ColumnProfile& column = member.column;
    if (column.measured) continue;
    if (column.table_distinct > fewest.table_distinct && is_short_list(fewest, column)) {
      could_be(std::max(column.domain / kManyValues, 2.0));
      confidence_ = std::min(confidence_, 0.6);
      continue;
    }
    // If its range is the wider one, it has values besides.
    const double shared = fewest.min && fewest.max ? column.share_within(*fewest.min, *fewest.max).values : 1;
    const double bound =
        fewest.domain < fewest.table_distinct ? fewest.table_distinct : fewest.table_distinct / std::max(shared, 1e-9);
    const double domain = std::min(column.domain, bound);
    // Unless the other side is a declared key, it may as well be a short list of this one's many values.
    could_be(fewest.key_size == 1 && column.table_rows < 1000 * domain ? 0.5 : domain / column.domain / 2);
    could_be(fewest.measured ? 1.5 : 4);
    confidence_ = std::min(confidence_, 0.6);
    column.domain = domain;
    column.distinct = std::min(column.distinct, domain);
  }
}

void JoinKeys::match(Class& key) {
  const Member& fewest = *std::ranges::min_element(key.members, {}, domain_of);
  key.domain = key.distinct = fewest.column.domain;
  double least_distinct = INFINITY;
  size_t repeated = 0;
  for (auto& member : key.members) {
    ColumnProfile& column = member.column;
    if (column.domain > kMostlyUnused * key.domain && column.distinct <= key.domain &&
        column.table_rows < fewest.column.table_rows && fewest.column.domain >= fewest.column.table_distinct) {
      could_be(key.domain / column.domain);
      column.domain = key.domain;
    }
    log_share_ += std::log(std::max(1 - column.null_fraction, 1e-3) / column.domain);
    key.distinct *= std::min(column.distinct / column.domain, 1.0);
    least_distinct = std::min(least_distinct, column.distinct);
    repeated += column.table_distinct < 0.9 * column.table_rows ? 1 : 0;
    if (column.min && column.max) {
      key.min = std::max(key.min.value_or(*column.min), *column.min);
      key.max = std::min(key.max.value_or(*column.max), *column.max);
    }
  }
  // If the filters of the sides go together, all values of the side with the fewest are left.
  const double together = std::clamp(least_distinct / std::max(key.distinct, 1e-9), 1.0, 1e6);
  could_be(std::sqrt(together));
  could_be(1 / std::min(together, 3.0));

  const Rank overlap = key.min ? fewest.column.share_within(*key.min, *key.max) : Rank{1, 1};
  const double inside = std::max(overlap.rows, kLeastOverlap);
  const double skew = skew_factor(key.members);
  log_share_ += std::log(key.domain * inside * skew);
  key.domain = std::max(key.domain * std::max(overlap.values, kLeastOverlap), 1.0);
  key.distinct = std::clamp(key.distinct * std::max(overlap.values, kLeastOverlap), 1.0, key.domain);
  if (key.min) key.max = std::max(*key.min, *key.max);

  could_be(1 / std::sqrt(inside));
  could_be(inside < 0.5 ? inside : 1 / 1.1);
  // Between two columns that both repeat their values, a few common ones can outweigh all others.
  could_be(repeated > 1 ? 3 : 1.1);
  confidence_ = std::min(confidence_, repeated > 1 || together > 2 ? 0.7 : 0.85);
}

/// The columns of a key of several are not independent: a table has no more combinations of them than rows.
void JoinKeys::correct_composite_keys() {
  std::vector<std::vector<std::pair<size_t, const ColumnProfile*>>> by_input(inputs_.size());
  for (size_t c = 0; c < classes_.size(); ++c) {
    for (const auto& member : classes_[c].members) by_input[member.input].emplace_back(c, &member.column);
  }
  struct Side {
    double rows = 1;
    size_t key_size = 0;
    size_t key_parts = 0;

    void add(const ColumnProfile& column) {
      rows = std::max(rows, column.table_rows);
      if (column.key_size > 1) key_size = column.key_size;
      key_parts += column.key_size > 1 ? 1 : 0;
    }
    double key_rows() const { return key_size > 0 && key_parts >= key_size ? rows : 0; }
  };
  struct Correction {
    double factor;
    double otherwise;  ///< If the larger table is the one that is referred to.
    size_t a;
    size_t b;
  };
  std::vector<Correction> corrections;
  for (size_t a = 0; a < inputs_.size(); ++a) {
    for (size_t b = a + 1; b < inputs_.size() && by_input[a].size() > 1; ++b) {
      if (by_input[b].size() < 2) continue;
      std::array<Side, 2> sides;
      double combinations = 1;
      double largest = 1;
      double left_by_filters = 1;
      for (const auto& [key, x] : by_input[a]) {
        const auto found = std::ranges::find(by_input[b], key, &std::pair<size_t, const ColumnProfile*>::first);
        if (found == by_input[b].end()) continue;
        const ColumnProfile& wider = x->domain > found->second->domain ? *x : *found->second;
        sides[0].add(*x);
        sides[1].add(*found->second);
        combinations *= wider.domain;
        largest = std::max(largest, wider.domain);
        left_by_filters *= std::min(wider.domain / wider.table_distinct, 1.0);
      }
      const auto factor = [&](double rows) { return combinations / std::max(largest, rows * left_by_filters); };
      const double declared = std::max(sides[0].key_rows(), sides[1].key_rows());
      const auto [fewer, more] = std::minmax(sides[0].rows, sides[1].rows);
      const Correction correction{factor(declared > 0 ? declared : fewer), factor(declared > 0 ? declared : more), a,
                                  b};
      if (correction.factor > 1) corrections.push_back(correction);
    }
  }
  // Three inputs that share a key make three pairs, of which one follows from the others.
  std::ranges::sort(corrections, std::greater(), &Correction::factor);
  std::vector<size_t> group(inputs_.size());
  std::iota(group.begin(), group.end(), 0);
  for (const auto& [factor, otherwise, a, b] : corrections) {
    if (group[a] == group[b]) continue;
    std::ranges::replace(group, size_t{group[b]}, size_t{group[a]});
    log_share_ += std::log(factor);
    could_be(std::max(otherwise, 1.0) / factor);
  }
}

bool JoinKeys::is_looked_up(size_t input) const {
  const double rows = inputs_[input]->rows.expected;
  size_t parts = 0;
  for (const auto& key : classes_) {
    for (const auto& [expr, owner, column] : key.members) {
      // A key's rows may have been repeated by an earlier join.
      if (owner != input || column.key_size == 0 || column.origin_rows < 0.999 * rows) continue;
      if (column.key_size == 1 || ++parts == column.key_size) return true;
    }
  }
  return false;
}

}  // namespace dalang
