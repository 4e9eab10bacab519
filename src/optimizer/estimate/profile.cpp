#include "optimizer/estimate/profile.h"

#include <algorithm>
#include <cmath>

#include "optimizer/estimate/distribution.h"

namespace dalang {
namespace {

/// Keeps products of many large inputs finite.
constexpr double kMostRows = 1e30;
/// Statistics never prove that no row is left.
constexpr double kLeastComplement = 1e-4;

/// The same end of the intervals of two factors, for their product. Independent errors do not all point the same way,
/// so their logarithms add in quadrature.
double product_bound(double a, double a_bound, double b, double b_bound) {
  if (a <= 0 || b <= 0 || a_bound <= 0 || b_bound <= 0) return a_bound * b_bound;
  if (a_bound == a || b_bound == b) return a_bound * b_bound;
  const double factor = std::exp(std::hypot(std::log(a_bound / a), std::log(b_bound / b)));
  return a_bound < a ? a * b / factor : a * b * factor;
}

/// For rows that turn out to be `growth` times as many as was thought.
void grow(ColumnProfile& column, double growth, double rows) {
  if (rows > column.table_rows && (!column.measured || column.table_distinct >= column.table_rows)) {
    column.domain *= rows / column.table_rows;
    column.table_distinct *= rows / column.table_rows;
    column.table_rows = rows;
  }
  const double absent = std::max(1 - column.distinct / column.domain, 0.0);
  column.distinct =
      std::clamp(column.domain * (1 - std::pow(absent, growth)), column.distinct, std::max(column.distinct, rows));
  column.origin_rows = std::min(column.origin_rows * growth, std::max(column.origin_rows, column.table_rows));
}

}  // namespace

void ColumnProfile::forget_spread() {
  distribution = nullptr;
  from = {};
  to = {1, 1};
  moments.reset();
}

Rank ColumnProfile::share_within(double least, double greatest) const {
  if (!min || !max || (least <= *min && greatest >= *max)) return {1, 1};
  const bool known = distribution && distribution->is_ordered() && to.rows > from.rows && to.values > from.values;
  const auto spread = known ? distribution : Distribution::even(*min, *max, domain);
  const Rank first = known ? from : Rank{};
  const Rank last = known ? to : Rank{1, 1};
  const Rank start = spread->below(least, false);
  const Rank end = spread->below(greatest, true);
  const auto part = [&](double Rank::* of) {
    return std::max(std::min(end.*of, last.*of) - std::max(start.*of, first.*of), 0.0) / (last.*of - first.*of);
  };
  return {part(&Rank::rows), part(&Rank::values)};
}

double surviving_values(double distinct, double rows, double kept) {
  if (kept >= 1) return distinct;
  // A value survives unless all of its rows are dropped.
  return std::max(1.0, -distinct * std::expm1(std::log1p(-kept) * std::max(1.0, rows / distinct)));
}

void Profile::resize(Cardinality to) {
  const double kept = rows.expected > 0 ? to.expected / rows.expected : 1;
  const double most = std::max(1.0, to.expected);
  for (auto& [id, column] : columns) {
    if (kept > 1) grow(column, kept, to.expected);
    column.distinct = std::min(surviving_values(column.distinct, rows.expected, kept), most);
    column.origin_rows = std::min(surviving_values(column.origin_rows, rows.expected, kept), most);
  }
  rows = to;
}

Selectivity Selectivity::about(double share, double factor, double confidence) {
  share = std::clamp(share, 0.0, 1.0);
  // The doubt is about the odds, so that nearly all rows stay nearly all.
  const auto scaled = [&](double by) { return share * by / (share * by + 1 - share); };
  return {share, scaled(1 / factor), scaled(factor), confidence};
}

Selectivity Selectivity::complement() const {
  return {std::max(1 - share, kLeastComplement), 1 - high, std::max(1 - low, kLeastComplement), confidence};
}

Selectivity Selectivity::operator*(const Selectivity& other) const {
  return {share * other.share, product_bound(share, low, other.share, other.low),
          std::min({product_bound(share, high, other.share, other.high), high, other.high}),
          std::min(confidence, other.confidence)};
}

Cardinality operator*(const Cardinality& a, const Cardinality& b) {
  return {std::min(a.expected * b.expected, kMostRows), std::min(a.low * b.low, kMostRows),
          std::min(a.high * b.high, kMostRows), std::min(a.confidence, b.confidence)};
}

Cardinality operator*(const Cardinality& rows, const Selectivity& selectivity) {
  // Guessing that no row is left makes everything above look free.
  const double expected = std::max(rows.expected * selectivity.share, std::min(rows.expected, 1.0));
  const double low = product_bound(rows.expected, rows.low, selectivity.share, selectivity.low);
  const double high = product_bound(rows.expected, rows.high, selectivity.share, selectivity.high);
  return {expected, std::min(low, expected), std::max(expected, std::min(high, rows.high)),
          std::min(rows.confidence, selectivity.confidence)};
}

double default_bytes(const Type& type) {
  if (type.fixed_bytes() > 0) return type.fixed_bytes();
  return type == TypeId::Boolean ? 1 : type.is_nested() ? 64 : 24;
}

ColumnProfile unknown_column(const Type& type, double rows) {
  rows = std::max(rows, 1.0);
  return {.distinct = rows,
          .bytes = default_bytes(type),
          .table_rows = rows,
          .table_distinct = rows,
          .domain = rows,
          .origin_rows = rows};
}

}  // namespace dalang
