// Spreads, correlations and quantiles. As with any sum of floats, the last digits of the first two depend on the order
// of the rows. The server computes each distinct aggregate of a form once, however often the form names it.
#include <fmt/format.h>

#include "rules.h"

namespace dalang::postgres {
namespace {

/// DuckDB fails on an infinity or NaN in some groups and not in others, so the stage leaves those to it.
RuleForm unless_nan(const std::string& aggregate, const std::string& form, const Source& source) {
  return if_any(decline_if(source, feature::kFloatArithmetic, aggregate + " = 'NaN'", form, {aggregate}));
}

/// The server's running sums leave a trace of spread among equal values. DuckDB's leave none.
std::string all_equal(const std::string& value) { return "min{[}" + value + "{]} = max{[}" + value + "{]}"; }

Rules spreads(const Source& source) {
  Rules rules;
  for (const std::string name : {"stddev_samp", "stddev_pop", "var_samp", "var_pop"}) {
    const std::string spread = name + "{[}{0}{]}";
    const std::string form = fmt::format("CASE WHEN {0} THEN 0 * {1} ELSE {1} END", all_equal("{0}"), spread);
    rules.push_back({name, {kDouble}, unless_nan(spread, form, source)});
  }
  return rules;
}

Rules correlations(const Source& source) {
  // Only rows with both values count.
  const std::string x_is_constant = all_equal("{1} + 0 * {0}");
  const std::string y_is_constant = all_equal("{0} + 0 * {1}");
  const std::string nan_unless_finite = "sum{[}0 * {0} + 0 * {1}{]}";
  const auto rule = [&](const std::string& name, const std::string& if_x, const std::string& if_y) {
    const std::string form = fmt::format("CASE WHEN {} THEN {} WHEN {} THEN {} ELSE {} END", x_is_constant, if_x,
                                         y_is_constant, if_y, name + "{[}{0}, {1}{]}");
    return FunctionRule{name, {kDouble, kDouble}, unless_nan(nan_unless_finite, form, source)};
  };
  const std::string zero_of_several = "0 * abs(covar_samp{[}{0}, {1}{]})";
  return {
      rule("covar_pop", "0", "0"),
      rule("covar_samp", zero_of_several, zero_of_several),
      rule("corr", "'NaN'", "'NaN'"),
      rule("regr_slope", "'NaN'", "0"),
      rule("regr_intercept", "NULL", "regr_avgy{[}{0}, {1}{]}"),
      {"regr_count", {kDouble, kDouble}, "regr_count{[}{0}, {1}{]}"},
  };
}

/// The value at a position among the group's values in order, from 1. The server's own percentile functions
/// interpolate with other roundings.
std::string sorted_at(const std::string& position) {
  return "(array_agg{[}{0} ORDER BY {<0} NULLS LAST{]})[(" + position + ")::int4]";
}

/// The quantile as SQL for a double, or nothing if the call has no form.
Sql fraction_of(const CallSite& call) {
  if (call.in_window || !call.aggregate->order.empty()) return std::nullopt;
  // With DISTINCT the key must be spelled as the argument is, and that of text has a collation.
  if (call.aggregate->distinct && call.type == TypeId::Text) return std::nullopt;
  if (call.args.size() == 1) return "0.5::float8";
  const auto* units = call.args[1]->constant<Int128>();
  const auto* number = call.args[1]->constant<double>();
  // A negative one counts from the greatest value.
  if (units != nullptr ? *units < 0 : number == nullptr || *number < 0) return std::nullopt;
  return fmt::format("{}::float8", units != nullptr ? decimal_to_double(*units, call.args[1]->type.scale()) : *number);
}

Sql discrete_quantile(const CallSite& call) {
  const Sql fraction = fraction_of(call);
  if (!fraction) return std::nullopt;
  const std::string count = "count{[}{0}{]}";
  const bool is_exact = call.args.size() == 2 && call.args[1]->type.id() == TypeId::Decimal;
  return "(" +
         sorted_at(fmt::format("greatest({0} - floor({0} - {0} * {1}), 1)", count, is_exact ? "{1}" : *fraction)) + ")";
}

Sql continuous_quantile(const CallSite& call) {
  const Sql fraction = fraction_of(call);
  const Type& type = call.type;
  if (!fraction || (type != TypeId::Double && (type.id() != TypeId::Decimal || type.width() > 18))) return std::nullopt;
  const std::string place = "((count{[}{0}{]} - 1) * " + *fraction + ")";
  const std::string low = sorted_at("floor(" + place + ") + 1");
  const std::string high = sorted_at("ceil(" + place + ") + 1");
  const std::string share = fmt::format("({0} - floor({0}))", place);
  if (type == TypeId::Double) {
    return fmt::format("(CASE WHEN {2} = 0 THEN {0} ELSE {0} * (1 - {2}) + {1} * {2} END)::float8", low, high, share);
  }
  // DuckDB interpolates in units of the last place, and drops the fraction of one.
  return fmt::format("({0} + trunc((({1} - {0}) * 1e{3})::float8 * {2})::int8 * 1e-{3})", low, high, share,
                     type.scale());
}

/// Of equally frequent values DuckDB takes the one that it meets first, so any may come unless the call has an order.
Sql most_frequent(const CallSite& call) {
  if (call.in_window || call.aggregate->distinct || !call.aggregate->order.empty()) return std::nullopt;
  const std::string form = "mode() WITHIN GROUP {[}ORDER BY {<0}{]}";
  return call.type == TypeId::Text ? "(" + form + " COLLATE \"default\")" : form;
}

}  // namespace

Rules statistical_rules(const Source& source) {
  Rules rules = {{"mode", {kSortable | kBoolean | kText}, most_frequent}};
  const bool sorts = source.allows(feature::kGroupArrays);
  if (sorts) rules.push_back({"quantile_disc", {kSortable | kFloats | kText, kAny}, discrete_quantile});
  if (sorts) rules.push_back({"median", {kText}, discrete_quantile});
  if (!source.allows(feature::kFloatArithmetic)) return rules;
  add(rules, spreads(source));
  add(rules, correlations(source));
  if (sorts) {
    rules.push_back({"median", {kIntegers | kDouble | kDecimal}, continuous_quantile});
    rules.push_back({"quantile_cont", {kIntegers | kDouble | kDecimal, kAny}, continuous_quantile});
  }
  return rules;
}

}  // namespace dalang::postgres
