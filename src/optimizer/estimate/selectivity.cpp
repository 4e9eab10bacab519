// The share of rows that predicates keep. The best guess takes columns as independent, and the interval does not.
#include "optimizer/estimate/selectivity.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "optimizer/estimate/expression_profile.h"
#include "optimizer/estimate/value_sample.h"

namespace dalang {
namespace {

constexpr Selectivity kUnknown{0.25, 0.01, 0.9, 0.3};
constexpr Selectivity kUnknownRange{1.0 / 3, 0.02, 0.9, 0.4};
constexpr Selectivity kPattern{0.05, 0.001, 0.5, 0.3};
/// Statistics lag behind the data, so a range beyond them is not taken as empty.
constexpr Selectivity kBeyondStatistics{1e-4, 0, 0.01, 0.6};
/// How many distinct values a column is taken to have, when a query compares it with a constant and nothing is known.
constexpr double kUnknownDistinct = 25;
/// Real data has more outliers than a normal distribution.
constexpr double kLeastTail = 5e-5;

bool is_constant(const Expr& expr) {
  return !any_part(expr, [](const Expr& e) { return e.as<ColumnRef>() != nullptr; });
}

bool is_pattern(const Expr& predicate) {
  constexpr std::array kFunctions = {"like", "~~*", "starts_with", "ends_with", "contains", "regexp_matches"};
  return std::ranges::any_of(kFunctions, [&](const char* function) { return predicate.calls(function); });
}

/// The text that all matches of a pattern start with.
std::string fixed_prefix(const Expr& predicate) {
  const auto* pattern = predicate.args.size() == 2 ? predicate.args[1]->constant<std::string>() : nullptr;
  if (pattern == nullptr) return "";
  if (predicate.calls("starts_with")) return *pattern;
  return predicate.calls("like") ? pattern->substr(0, pattern->find_first_of("%_")) : "";
}

/// The chance that a value is more than `z` standard deviations above its mean.
double normal_tail(double z) { return std::erfc(z / std::numbers::sqrt2) / 2; }

/// The share of values that are above `bound`.
Selectivity above(const Moments& moments, double bound) {
  const double deviation = std::sqrt(moments.variance);
  const double z = deviation > 0 ? (bound - moments.mean) / deviation : moments.mean > bound ? -10 : 10;
  const auto tail = [](double at) { return std::clamp(normal_tail(at), kLeastTail, 1 - kLeastTail); };
  // The mean may be off by a deviation, and the deviation by a factor of two.
  return {tail(z), normal_tail((z > 0 ? 2 * z : z / 2) + 1), tail((z > 0 ? z / 2 : 2 * z) - 1), 0.5};
}

/// The chance that a value from the range of `a` is less than one from the range of `b`.
double chance_of_less(const ColumnProfile& a, const ColumnProfile& b) {
  constexpr int kSteps = 32;
  double total = 0;
  for (int step = 0; step < kSteps; ++step) {
    const double x = *b.min + (*b.max - *b.min) * (step + 0.5) / kSteps;
    total += *a.max > *a.min ? std::clamp((x - *a.min) / (*a.max - *a.min), 0.0, 1.0) : *a.min < x ? 1 : 0;
  }
  return total / kSteps;
}

/// The share of rows that pass conditions on different columns. They may go together, or avoid each other.
Selectivity conjunction(std::vector<Selectivity> parts) {
  std::ranges::sort(parts, {}, &Selectivity::share);
  Selectivity all;
  for (size_t i = 0; i < parts.size(); ++i) {
    all = all * parts[i];
    if (i == 0 || parts[i].share <= 0) continue;
    const double doubt = std::min(1 / std::sqrt(parts[i].share), 10.0);
    all.high = std::min(all.high * doubt, parts[0].high);
    all.low /= std::min(doubt, 2.0);
  }
  return all;
}

class Narrower {
 public:
  Narrower(ColumnProfiles& columns, double rows) : columns_(columns), rows_(rows) {}

  Selectivity apply_all(const Exprs& predicates) {
    std::vector<Selectivity> parts;
    for (const auto& predicate : predicates) {
      for (const auto& conjunct : split_operands(predicate, "and")) {
        if (!add_bound(*conjunct)) parts.push_back(apply(*conjunct));
      }
    }
    for (const auto& range : ranges_) parts.push_back(range.selectivity());
    return conjunction(std::move(parts));
  }

 private:
  /// All bounds on one expression, which are one condition.
  struct Range {
    const Expr* operand;
    ColumnProfile column;
    double present;  ///< The share of rows that are not NULL.
    double share = 1;

    Selectivity selectivity() const {
      if (share <= 0) return kBeyondStatistics;
      // Each end may be off by a piece of one of the histogram's parts.
      const Distribution& known = *column.distribution;
      const double vague = known.rest() / static_cast<double>(std::max<size_t>(known.parts(), 1));
      const double factor = 1.1 + vague + std::min(0.25 * vague / share, 2.0);
      return Selectivity::about(share, column.key_size == 1 ? std::min(factor, 1.5) : factor, vague < 0.2 ? 0.9 : 0.7) *
             Selectivity{present};
    }
  };

  Selectivity apply(const Expr& predicate) {
    if (const auto* literal = predicate.as<Literal>()) return {literal->value == Value(Int128{1}) ? 1.0 : 0.0};
    if (predicate.as<ColumnRef>() != nullptr) return truth(predicate);
    if (predicate.calls("or")) return disjunction(predicate);
    if (predicate.calls("not")) return negation(predicate.args[0]);
    if (predicate.calls("<>")) return negation(make_test("=", predicate.args));
    if (predicate.calls("is_distinct")) return aside(make_test("=", predicate.args)).complement();
    if (predicate.calls("is_null")) return nulls(*predicate.args[0]);
    if (predicate.calls("is_not_null")) return not_null(*predicate.args[0]);

    const bool equates = predicate.calls("=") || predicate.calls("in") || predicate.calls("is_not_distinct");
    const bool with_constants = equates && std::all_of(predicate.args.begin() + 1, predicate.args.end(),
                                                       [](const auto& a) { return is_constant(*a); });
    if (with_constants && without_casts(*predicate.args[0]).as<ColumnRef>() != nullptr) return equality(predicate);
    if (const auto tested = by_known_values(predicate)) return *tested;
    if (with_constants) return equality(predicate);
    if (equates) return equal_columns(predicate);
    if (is_comparison(predicate)) return inequality(predicate);
    return is_pattern(predicate) ? kPattern : kUnknown;
  }

  ColumnProfile profile(const Expr& expr) const { return profile_of(expr, columns_, rows_); }

  ColumnProfiles used_by(const Expr& predicate) const {
    ColumnProfiles copy;
    for (ColumnId id : columns_of(predicate)) copy[id] = columns_.at(id);
    return copy;
  }

  /// For a predicate that need not hold for all rows that are kept.
  Selectivity aside(const ExprPtr& predicate) const {
    ColumnProfiles copy = used_by(*predicate);
    return Narrower(copy, rows_).apply_all({predicate});
  }

  void store(const Expr& operand, ColumnProfile column) {
    const auto* ref = without_casts(operand).as<ColumnRef>();
    if (ref == nullptr) return;
    column.null_fraction = 0;
    column.bytes = columns_[ref->id].bytes;
    columns_[ref->id] = std::move(column);
  }

  static void keep_values(ColumnProfile& column, double share) {
    column.distinct = std::max(1.0, column.distinct * share);
    column.domain = std::max(column.distinct, column.domain * share);
  }

  Selectivity truth(const Expr& operand) const {
    const ColumnProfile column = profile(operand);
    if (!column.distribution) return {0.5, 0.02, 0.98, 0.4};
    return Selectivity::about(column.distribution->frequency(1.0) * (1 - column.null_fraction),
                              column.measured ? 1.3 : 4, column.measured ? 0.9 : 0.5);
  }

  /// A column keeps the widest range that any operand leaves it.
  Selectivity disjunction(const Expr& predicate) {
    const ColumnProfiles before = used_by(predicate);
    ColumnProfiles widest;
    Selectivity any{0};
    const auto either = [&](double a, double b) { return a + b - a * b; };
    for (const auto& arg : predicate.args) {
      ColumnProfiles narrowed = before;
      const Selectivity one = Narrower(narrowed, rows_).apply_all({arg});
      any = {either(any.share, one.share), either(any.low, one.low), std::min(any.high + one.high, 1.0),
             std::min(any.confidence, one.confidence)};
      for (const auto& [id, column] : narrowed) {
        const auto [found, is_new] = widest.emplace(id, column);
        if (is_new) continue;
        ColumnProfile& all = found->second;
        all.domain += column.domain;
        all.min = std::min(all.min, column.min);
        all.max = all.max && column.max ? std::max(all.max, column.max) : std::nullopt;
      }
    }
    for (const auto& [id, all] : widest) {
      ColumnProfile& column = columns_[id];
      if (all.domain >= column.domain) continue;
      column.forget_spread();
      column.distinct = std::max(1.0, column.distinct * all.domain / column.domain);
      column.domain = all.domain;
      column.min = all.max ? all.min : std::nullopt;
      column.max = all.min ? all.max : std::nullopt;
    }
    return any;
  }

  /// NULLs pass neither a comparison nor its negation.
  Selectivity negation(const ExprPtr& predicate) const {
    Selectivity failing = aside(predicate);
    const bool strict = is_comparison(*predicate) || predicate->calls("in") || is_pattern(*predicate);
    const double nulls = strict ? profile(*predicate->args[0]).null_fraction : 0;
    for (double* end : {&failing.share, &failing.low, &failing.high}) *end = std::min(*end + nulls, 1.0);
    return failing.complement();
  }

  Selectivity nulls(const Expr& operand) const {
    constexpr double kFewNulls = 0.005;
    const ColumnProfile column = profile(operand);
    if (column.null_fraction > 0) return Selectivity::about(column.null_fraction, 1.5, 0.8);
    return column.distribution ? kBeyondStatistics : Selectivity{kFewNulls, 0, 0.5, 0.4};
  }

  Selectivity not_null(const Expr& operand) {
    const ColumnProfile column = profile(operand);
    store(operand, column);
    return Selectivity::about(1 - column.null_fraction, 1.5, 0.9);
  }

  std::optional<Selectivity> by_known_values(const Expr& predicate) {
    const ColumnSet used = columns_of(predicate);
    if (used.size() != 1) return std::nullopt;
    ColumnProfile& column = columns_.at(*used.begin());
    auto tested = test_known_values(predicate, column);
    if (!tested) return std::nullopt;
    // The values with a prefix lie together, so a histogram bounds them more closely than a sample can.
    const std::string prefix =
        is_pattern(predicate) && predicate.args[0]->as<ColumnRef>() ? fixed_prefix(predicate) : "";
    const Distribution& known = *column.distribution;
    if (!prefix.empty() && known.parts() > 1) {
      const double within = known.below(prefix + '\xff', true).rows - known.below(prefix, false).rows;
      const double part = known.rest() / static_cast<double>(known.parts());
      tested->high = std::min(tested->high, within + part);
      tested->share = std::min({tested->share, tested->high, std::max(within, part / 10)});
      tested->low = std::min(tested->low, tested->share / 1.2);
    }
    const Selectivity present{1 - column.null_fraction};
    // Its domain stays, since the same predicate is seldom on what it is joined with.
    column.distinct = std::max(1.0, column.distinct * tested->share);
    column.null_fraction = 0;
    return *tested * present;
  }

  Selectivity equality(const Expr& predicate) {
    const Expr& operand = *predicate.args[0];
    ColumnProfile column = profile(operand);
    const bool counted = column.measured || has_many_values(column) || (column.min && is_discrete(operand.type));
    const double values = counted ? column.domain : std::min(column.domain, kUnknownDistinct);
    const Distribution* known = column.to.rows - column.from.rows >= 1 ? column.distribution.get() : nullptr;
    double share = 0;
    bool all_common = known != nullptr;
    std::vector<double> positions;
    for (size_t i = 1; i < predicate.args.size(); ++i) {
      const auto point = point_of(*predicate.args[i]);
      const bool common = known != nullptr && point && known->is_common(*point);
      share += known != nullptr && point && (counted || common) ? known->frequency(*point) : 1 / values;
      all_common &= common;
      if (point && point->index() == 0) positions.push_back(std::get<double>(*point));
    }
    const auto count = static_cast<double>(predicate.args.size() - 1);
    const Selectivity present{1 - column.null_fraction};
    Selectivity result = Selectivity::about(share,
                                            all_common        ? 1.2
                                            : column.measured ? 2
                                                              : 20,
                                            column.measured ? 0.85 : 0.3);
    // It may be a key that nothing has declared.
    if (!column.measured) result.low = std::min(result.low, count / column.domain);
    if (column.key_size == 1) result = {result.share, result.share / std::min(count, 2.0), result.share, 0.85};
    if (column.moments) result.high = std::max(result.high, 0.5);
    if (share <= 0) result = kBeyondStatistics;

    column.forget_spread();
    column.domain = std::min(column.domain, count);
    column.distinct = std::min(column.distinct, count);
    column.measured = true;
    if (static_cast<double>(positions.size()) == count && count > 0) {
      column.min = std::ranges::min(positions);
      column.max = std::ranges::max(positions);
    }
    store(operand, column);
    return result * present;
  }

  Selectivity equal_columns(const Expr& predicate) const {
    double values = 1;
    for (const auto& arg : predicate.args) values = std::max(values, profile(*arg).distinct);
    // Columns that a query compares within a row are often meant to agree.
    const double share = std::min(static_cast<double>(predicate.args.size() - 1) / values, 1.0);
    return {share, share / 10, std::sqrt(std::sqrt(share)), 0.4};
  }

  /// False unless it compares an expression whose order is known with a constant.
  bool add_bound(const Expr& predicate) {
    const bool upper = predicate.calls("<") || predicate.calls("<=");
    if (!upper && !predicate.calls(">") && !predicate.calls(">=")) return false;
    const auto bound = point_of(*predicate.args[1]);
    Range* range = bound ? range_of(*predicate.args[0]) : nullptr;
    if (range == nullptr) return false;

    ColumnProfile& column = range->column;
    const Rank before{column.to.rows - column.from.rows, column.to.values - column.from.values};
    const Rank rank = column.distribution->below(*bound, predicate.calls("<=") || predicate.calls(">"));
    Rank& end = upper ? column.to : column.from;
    end = {std::clamp(rank.rows, column.from.rows, column.to.rows),
           std::clamp(rank.values, column.from.values, column.to.values)};
    range->share *= before.rows > 0 ? (column.to.rows - column.from.rows) / before.rows : 1;
    keep_values(column, before.values > 0 ? (column.to.values - column.from.values) / before.values : 1);
    if (const auto* position = std::get_if<double>(&*bound); position != nullptr && column.min && column.max) {
      const bool strict = predicate.calls("<") || predicate.calls(">");
      const double step = strict && is_discrete(predicate.args[0]->type) ? 1 : 0;
      if (upper) column.max = std::min(*column.max, *position - step);
      if (!upper) column.min = std::max(*column.min, *position + step);
      (upper ? column.min : column.max) = upper ? std::min(column.min, column.max) : std::max(column.min, column.max);
    }
    store(*range->operand, column);
    return true;
  }

  Range* range_of(const Expr& operand) {
    const auto found =
        std::ranges::find_if(ranges_, [&](const Range& range) { return equal(*range.operand, operand); });
    if (found != ranges_.end()) return &*found;
    ColumnProfile column = profile(operand);
    if (column.moments) return nullptr;
    if (!column.distribution || !column.distribution->is_ordered()) {
      if (!column.min || !column.max) return nullptr;
      column.forget_spread();
      column.distribution = Distribution::even(*column.min, *column.max, column.domain);
    }
    const double present = 1 - column.null_fraction;
    return &ranges_.emplace_back(Range{&operand, std::move(column), present});
  }

  Selectivity inequality(const Expr& predicate) {
    const bool less = predicate.calls("<") || predicate.calls("<=");
    const Expr& small = *predicate.args[less ? 0 : 1];
    const Expr& large = *predicate.args[less ? 1 : 0];
    ColumnProfile a = profile(small);
    ColumnProfile b = profile(large);
    const Selectivity present{(1 - a.null_fraction) * (1 - b.null_fraction)};
    if (!a.min || !a.max || !b.min || !b.max) return kUnknownRange * present;

    Selectivity result;
    if (a.moments || b.moments) {
      const Moments x = moments_of(a).value();
      const Moments y = moments_of(b).value();
      const bool strict = predicate.calls("<") || predicate.calls(">");
      const double step = is_discrete(small.type) ? (strict ? 0.5 : -0.5) : 0;
      result = above({y.mean - x.mean, x.variance + y.variance}, step);
    } else {
      // Two columns of one row mostly move together, and then their ranges say little.
      const double share = std::clamp(chance_of_less(a, b), 0.01, 0.99);
      result = Selectivity::about(share, 10, 0.4);
    }
    a.max = std::max(*a.min, std::min(*a.max, *b.max));
    b.min = std::min(*b.max, std::max(*a.min, *b.min));
    store(small, a);
    store(large, b);
    return result * present;
  }

  ColumnProfiles& columns_;
  double rows_;
  std::vector<Range> ranges_;
};

}  // namespace

Selectivity apply_predicates(const Exprs& predicates, ColumnProfiles& columns, double rows) {
  return Narrower(columns, rows).apply_all(predicates);
}

Profile filtered(Profile profile, const Exprs& predicates, const std::optional<Selectivity>& known) {
  if (predicates.empty()) return profile;
  ColumnProfiles narrowed = profile.columns;
  const Selectivity guess = apply_predicates(predicates, narrowed, profile.rows.expected);
  profile.resize(profile.rows * known.value_or(guess));
  for (auto& [id, column] : narrowed) {
    column.distinct = std::min(column.distinct, profile.columns[id].distinct);
    column.origin_rows = profile.columns[id].origin_rows;
  }
  profile.columns = std::move(narrowed);
  return profile;
}

}  // namespace dalang
