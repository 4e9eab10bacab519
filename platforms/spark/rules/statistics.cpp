// Spreads, correlations and quantiles. As with any sum of floats, the last digits of the first two depend on the order
// of the rows.
#include <fmt/format.h>

#include "rules.h"

namespace dalang::spark {
namespace {

constexpr auto kNan = "CAST('NaN' AS DOUBLE)";

/// DuckDB fails on an infinity or NaN in some groups and not in others, so the stage leaves those to it.
RuleForm unless_infinite(const std::string& witness, const std::string& form, const DialectOptions& options) {
  return declining(options, feature::kSpreads, "abs(" + witness + ") >= CAST('Infinity' AS DOUBLE)", form);
}

Rules spreads(const DialectOptions& options) {
  Rules rules;
  for (const std::string name : {"stddev_samp", "stddev_pop", "var_samp", "var_pop"}) {
    const std::string spread = name + "{[}{0}{]}";
    rules.push_back({name, {kDouble}, unless_infinite(spread, spread, options)});
  }
  return rules;
}

/// Spark's own fail, or give NULL, where a side is constant.
Rules correlations(const DialectOptions& options) {
  // Only rows with both values count.
  const std::string x = "{[}IF({0} IS NULL, NULL, {1}){]}";
  const std::string y = "{[}IF({1} IS NULL, NULL, {0}){]}";
  const std::string covariance = "covar_pop{[}{0}, {1}{]}";
  const std::string witness = fmt::format("{} + var_pop{} + var_pop{}", covariance, x, y);
  const auto over = [&](const std::string& divisor, const char* by_zero) {
    return fmt::format("IF({0} = 0, {1}, {2} / ({0}))", divisor, by_zero, covariance);
  };
  const auto rule = [&](const char* name, const std::string& form) {
    return FunctionRule{name, {kDouble, kDouble}, unless_infinite(witness, form, options)};
  };
  return {
      rule("covar_pop", covariance),
      rule("covar_samp", "covar_samp{[}{0}, {1}{]}"),
      rule("corr", over(fmt::format("stddev_pop{} * stddev_pop{}", x, y), kNan)),
      rule("regr_slope", over("var_pop" + x, kNan)),
      rule("regr_intercept", fmt::format("(avg{} - {} * avg{})", y, over("var_pop" + x, "NULL"), x)),
      {"regr_count", {kDouble, kDouble}, "count" + x},
  };
}

/// The value at a position among the group's values in order, from 0. Spark's own percentiles round otherwise.
std::string sorted_at(const std::string& position) {
  return "get(sort_array(collect_list{[}{0}{]}), CAST(" + position + " AS INT))";
}

/// Nothing if the call has no form. A negative one counts from the greatest value.
std::optional<double> fraction_of(const CallSite& call) {
  if (call.args.size() == 1) return 0.5;
  const auto* units = call.args[1]->constant<Int128>();
  const auto* number = call.args[1]->constant<double>();
  if (units != nullptr ? *units < 0 : number == nullptr || *number < 0) return std::nullopt;
  return units != nullptr ? decimal_to_double(*units, call.args[1]->type.scale()) : *number;
}

Sql discrete_quantile(const CallSite& call) {
  const auto fraction = fraction_of(call);
  if (!fraction) return std::nullopt;
  const bool is_exact = call.args.size() == 2 && call.args[1]->type.id() == TypeId::Decimal;
  return sorted_at(fmt::format("greatest({0} - floor({0} - {0} * {1}), 1) - 1", "count{[}{0}{]}",
                               is_exact ? "{1}" : double_literal(*fraction)));
}

Sql continuous_quantile(const CallSite& call) {
  const auto fraction = fraction_of(call);
  const Type& type = call.type;
  if (!fraction || (type != TypeId::Double && (type.id() != TypeId::Decimal || type.width() > kInt64Digits))) return {};
  const std::string place = "((count{[}{0}{]} - 1) * " + double_literal(*fraction) + ")";
  const std::string low = sorted_at("floor(" + place + ")");
  const std::string high = sorted_at("ceil(" + place + ")");
  const std::string share = fmt::format("({0} - floor({0}))", place);
  if (type == TypeId::Double) {
    return fmt::format("IF({2} = 0, CAST({0} AS DOUBLE), {0} * (1 - {2}) + {1} * {2})", low, high, share);
  }
  // DuckDB interpolates in units of the last place, and drops the fraction of one.
  return cast_as(fmt::format("{0} + CAST(CAST(({1} - {0}) * {3}BD AS DOUBLE) * {2} AS BIGINT) * {4}BD", low, high,
                             share, power_of_ten(type.scale()), decimal_text(1, type.scale())),
                 type);
}

/// Of equally frequent values DuckDB takes the one that it meets first, so any may come unless the call has an order.
Sql most_frequent(const CallSite& call) {
  const bool is_plain = !call.in_window && !call.aggregate->distinct && call.aggregate->order.empty();
  return is_plain ? Sql("mode{[}{0}{]}") : std::nullopt;
}

}  // namespace

Rules statistical_rules(const DialectOptions& options) {
  Rules rules = {
      {"mode", {kWhole | kDecimal | kBoolean | kText | kInstants | kTime}, most_frequent},
      {"quantile_disc", {kSortable, kAny}, discrete_quantile},
      {"median", {kText}, discrete_quantile},
      {"median", {kIntegers | kDouble | kDecimal}, continuous_quantile},
      {"quantile_cont", {kIntegers | kDouble | kDecimal, kAny}, continuous_quantile},
  };
  add(rules, spreads(options));
  add(rules, correlations(options));
  return rules;
}

}  // namespace dalang::spark
