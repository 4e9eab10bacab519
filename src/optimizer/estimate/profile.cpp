#include "optimizer/estimate/profile.h"

#include <algorithm>
#include <cmath>

namespace dalang {
namespace {

/// Keeps products of many large inputs finite.
constexpr double kMostRows = 1e30;

/// Independent errors do not all point the same way, so their logarithms add in quadrature.
double combined_spread(double a, double b) { return std::exp(std::hypot(std::log(a), std::log(b))); }

}  // namespace

void Profile::resize(Cardinality to) {
  const double kept = rows.expected > 0 ? std::min(1.0, to.expected / rows.expected) : 1;
  for (auto& [id, column] : columns) {
    // A value survives unless all of its rows are dropped.
    const double repeats = std::max(1.0, rows.expected / column.distinct);
    column.distinct = std::clamp(column.distinct * (1 - std::pow(1 - kept, repeats)), 1.0, std::max(1.0, to.expected));
  }
  rows = to;
}

Selectivity Selectivity::operator*(const Selectivity& other) const {
  return {share * other.share, combined_spread(spread, other.spread), std::min(confidence, other.confidence)};
}

Cardinality operator*(const Cardinality& a, const Cardinality& b) {
  return {std::min(a.expected * b.expected, kMostRows), std::min(a.low * b.low, kMostRows),
          std::min(a.high * b.high, kMostRows), std::min(a.confidence, b.confidence)};
}

Cardinality operator*(const Cardinality& rows, const Selectivity& selectivity) {
  // Guessing that no row is left makes everything above look free.
  const double expected = std::max(rows.expected * selectivity.share, std::min(rows.expected, 1.0));
  return {expected, rows.low * selectivity.share / selectivity.spread,
          std::max(expected, rows.high * std::min(1.0, selectivity.share * selectivity.spread)),
          std::min(rows.confidence, selectivity.confidence)};
}

double default_bytes(const Type& type) {
  if (type.fixed_bytes() > 0) return type.fixed_bytes();
  return type == TypeId::Boolean ? 1 : type.is_nested() ? 64 : 24;
}

ColumnProfile profile_of(const Expr& expr, const ColumnProfiles& columns, double rows) {
  if (const auto* ref = expr.as<ColumnRef>()) return columns.at(ref->id);
  if (expr.as<Cast>() != nullptr && expr.type.is_number() && expr.args[0]->type.is_number()) {
    ColumnProfile same = profile_of(*expr.args[0], columns, rows);
    same.common = nullptr;
    return same;
  }
  ColumnProfile result{.measured = true, .bytes = default_bytes(expr.type), .table_rows = std::max(rows, 1.0)};
  for (const auto& arg : expr.args) {
    const ColumnProfile part = profile_of(*arg, columns, rows);
    result.distinct *= part.distinct;
    result.measured &= part.measured;
    if (expr.calls("year") && arg->type == TypeId::Date && part.min && part.max) {
      result.distinct = std::min(result.distinct, (*part.max - *part.min) / 365 + 1);
    }
  }
  static const std::map<std::string, double, std::less<>> most = {{"year", 50}, {"quarter", 4}, {"month", 12},
                                                                  {"day", 31},  {"hour", 24},   {"minute", 60}};
  const auto bound = expr.as<Call>() != nullptr ? most.find(expr.as<Call>()->function) : most.end();
  if (bound != most.end() || expr.type == TypeId::Boolean) {
    result.distinct = std::min(result.distinct, bound != most.end() ? bound->second : 2);
    result.measured = true;
  } else if (expr.calls("substring") || expr.calls("left") || expr.calls("case") || expr.calls("date_trunc")) {
    // These mostly map many values to few.
    result.distinct = std::min(result.distinct, std::max(20.0, std::sqrt(result.distinct) / 4));
  }
  result.table_distinct = result.distinct = std::clamp(result.distinct, 1.0, std::max(rows, 1.0));
  return result;
}

}  // namespace dalang
