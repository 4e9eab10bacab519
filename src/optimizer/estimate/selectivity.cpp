// The share of rows that predicates keep. Values are taken as spread evenly, and columns as independent.
#include <algorithm>
#include <cmath>

#include "optimizer/estimate/profile.h"

namespace dalang {
namespace {

constexpr Selectivity kUnknown{0.25, 4, 0.3};
constexpr Selectivity kUnknownRange{1.0 / 3, 3, 0.4};
constexpr Selectivity kPattern{0.05, 10, 0.3};
/// How many distinct values a column is taken to have, when a query compares it with a constant and nothing is known.
constexpr double kUnknownDistinct = 25;

std::optional<double> position(const Expr& expr) {
  if (const auto* real = expr.constant<double>()) return std::isfinite(*real) ? std::optional(*real) : std::nullopt;
  if (const auto* number = expr.constant<Int128>()) return decimal_to_double(*number, expr.type.scale());
  return std::nullopt;
}

Selectivity complement(Selectivity s) { return {std::max(1 - s.share, 0.001), std::min(s.spread, 2.0), s.confidence}; }

class Narrower {
 public:
  Narrower(ColumnProfiles& columns, double rows) : columns_(columns), rows_(rows) {}

  Selectivity apply(const Expr& predicate) {
    if (const auto* literal = predicate.as<Literal>()) return {literal->value == Value(Int128{1}) ? 1.0 : 0.0};
    if (predicate.calls("and")) {
      Selectivity all;
      for (const auto& arg : predicate.args) all = all * apply(*arg);
      return all;
    }
    if (predicate.calls("or")) {
      Selectivity any{0};
      for (const auto& arg : predicate.args) {
        const Selectivity one = aside(*arg);
        any = {any.share + one.share - any.share * one.share, std::max(any.spread, one.spread),
               std::min(any.confidence, one.confidence)};
      }
      return any;
    }
    if (predicate.calls("not")) return complement(aside(*predicate.args[0]));
    if (predicate.calls("is_null")) return {std::max(profile(*predicate.args[0]).null_fraction, 0.005), 3, 0.6};
    if (predicate.calls("is_not_null")) return {1 - profile(*predicate.args[0]).null_fraction, 1.05, 0.9};
    if (predicate.calls("like") || predicate.calls("starts_with") || predicate.calls("ends_with") ||
        predicate.calls("contains")) {
      return kPattern;
    }
    if (predicate.calls("=") || predicate.calls("in") || predicate.calls("is_not_distinct")) return equality(predicate);
    if (predicate.calls("<>") || predicate.calls("is_distinct"))
      return complement(aside(*make_test("=", predicate.args)));
    return is_comparison(predicate) ? range(predicate) : kUnknown;
  }

 private:
  ColumnProfile profile(const Expr& expr) const { return profile_of(expr, columns_, rows_); }

  /// For a predicate that need not hold for all rows that are kept.
  Selectivity aside(const Expr& predicate) const {
    ColumnProfiles copy;
    for (ColumnId id : columns_of(predicate)) copy[id] = columns_.at(id);
    return Narrower(copy, rows_).apply(predicate);
  }

  void store(const Expr& operand, ColumnProfile column) {
    column.common = nullptr;
    column.null_fraction = 0;
    if (const auto* ref = operand.as<ColumnRef>()) columns_[ref->id] = column;
  }

  static double frequency(const ColumnProfile& column, const Expr& value, double distinct) {
    double rest = 1 - column.null_fraction;
    if (column.common != nullptr && value.as<Literal>() != nullptr) {
      for (const auto& [common, share] : *column.common) {
        if (common == value.as<Literal>()->value) return share;
        rest -= share;
      }
      distinct -= static_cast<double>(column.common->size());
    }
    return std::max(rest, 0.0) / std::max(distinct, 1.0);
  }

  Selectivity equality(const Expr& predicate) {
    const Expr& operand = *predicate.args[0];
    ColumnProfile column = profile(operand);
    if (predicate.args.size() == 2 && !columns_of(*predicate.args[1]).empty()) {
      return {1 / std::max(column.distinct, profile(*predicate.args[1]).distinct), 10, 0.4};
    }
    const bool known = column.measured || (column.min && operand.type.is_integer());
    const double distinct = known ? column.distinct : std::min(column.distinct, kUnknownDistinct);
    double share = 0;
    for (size_t i = 1; i < predicate.args.size(); ++i) share += frequency(column, *predicate.args[i], distinct);
    column.distinct = std::min(column.distinct, static_cast<double>(predicate.args.size() - 1));
    column.measured = true;
    store(operand, column);
    return {std::min(share, 1.0), known ? 2.0 : 20.0, known ? 0.85 : 0.3};
  }

  Selectivity range(const Expr& predicate) {
    const Expr& operand = *predicate.args[0];
    ColumnProfile column = profile(operand);
    auto bound = position(*predicate.args[1]);
    if (!bound || !column.min || !column.max) return kUnknownRange;
    // Whole values each take up a step of the range.
    const double step = operand.type.is_integer() || operand.type == TypeId::Date ? 1
                        : column.measured && column.distinct > 1 ? (*column.max - *column.min) / (column.distinct - 1)
                                                                 : 0;
    const double before = *column.max - *column.min + step;
    if (predicate.calls("<") || predicate.calls("<=")) {
      column.max = std::min(*column.max, *bound - (predicate.calls("<") ? step : 0));
    } else {
      column.min = std::max(*column.min, *bound + (predicate.calls(">") ? step : 0));
    }
    // Statistics lag behind the data, so a range beyond them is not taken as empty.
    constexpr double kLeastShare = 1e-4;
    const double after = *column.max - *column.min + step;
    const double share = before > 0 ? std::clamp(after / before, kLeastShare, 1.0) : after < 0 ? kLeastShare : 1;
    const double present = 1 - column.null_fraction;
    column.max = std::max(*column.max, *column.min);
    column.distinct = std::max(1.0, column.distinct * share);
    store(operand, column);
    return {share * present, 1.5, 0.8};
  }

  ColumnProfiles& columns_;
  double rows_;
};

}  // namespace

Selectivity apply_predicates(const Exprs& predicates, ColumnProfiles& columns, double rows) {
  return Narrower(columns, rows).apply(*make_and(predicates));
}

}  // namespace dalang
