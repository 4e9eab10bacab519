#include "sql/lower_functions.h"

#include <algorithm>
#include <set>

#include "dalang/text.h"
#include "embedded/money.h"

namespace dalang {
namespace {

const std::map<std::string, std::string> kCanonicalNames = {
    {"~~", "like"},
    {"mod", "%"},
    {"divide", "//"},
    {"substr", "substring"},
    {"ucase", "upper"},
    {"lcase", "lower"},
    {"prefix", "starts_with"},
    {"^@", "starts_with"},
    {"suffix", "ends_with"},
    {"ceiling", "ceil"},
    {"len", "length"},
    {"char_length", "length"},
    {"character_length", "length"},
    {"strpos", "instr"},
    {"position", "instr"},
    {"datetrunc", "date_trunc"},
    {"datepart", "date_part"},
    {"dayofmonth", "day"},
    {"@", "abs"},
    {"count_star", "count"},
    {"mean", "avg"},
    {"stddev", "stddev_samp"},
    {"variance", "var_samp"},
    {"group_concat", "string_agg"},
    {"listagg", "string_agg"},
    {"quantile", "quantile_disc"},
    {"unpivot_list", "list_value"},
};

/// The next number that no parameter among `scope` has. A lambda may only hide those that it does not read.
int64_t free_parameter(const Exprs& scope) {
  int64_t next = 0;
  for (const auto& expr : scope) {
    if (!expr->calls("lambda_parameter")) continue;
    next = std::max(next, static_cast<int64_t>(*expr->args[0]->constant<Int128>()) + 1);
  }
  return next;
}

/// DuckDB gives the list, any initial value, and then all that the lambda reads from outside it.
void restore_lambda(const Json& data, const std::string& name, Exprs& args) {
  if (args.at(0)->type.id() != TypeId::List || data.at("lambda_expr").is_null()) throw NotLowered("a lambda over NULL");
  const auto own = args.begin() + (data.value("has_initial", false) ? 2 : 1);
  Positions scope(own, args.end());
  args.erase(own, args.end());

  std::vector<Type> types(name.ends_with("reduce") ? 2 : 1, args[0]->type.children()[0]);
  if (args.size() == 2) types[0] = args[1]->type;
  if (data.at("has_index")) types.emplace_back(TypeId::Int64);
  Exprs parts;
  for (const auto& type : types) {
    parts.push_back(make_call("lambda_parameter", type, {make_integer(free_parameter(scope))}));
    // The body counts the parameters from the last.
    scope.insert(scope.begin(), parts.back());
  }
  const ExprPtr body = parts.emplace_back(lower_expression(data.at("lambda_expr"), scope));
  args.insert(args.begin() + 1, make_call("lambda", body->type, std::move(parts)));
}

/// The fraction, or the list of them. A negative one counts from the greatest value.
ExprPtr quantile_fractions(const Json& call) {
  const Json& data = call.at("function_data");
  Exprs fractions;
  for (const auto& each : data.at("quantiles")) {
    ExprPtr fraction = each.is_number() ? make_literal(each.get<double>(), TypeId::Float) : lower_constant(each);
    if (data.value("desc", false)) fraction = make_call("negate", fraction->type, {fraction});
    fractions.push_back(std::move(fraction));
  }
  const Json& written = call.at("original_arguments");
  if (fractions.empty() || written.size() != 2) throw NotLowered("the bound arguments of a quantile");
  return text_of(written[1], "id") == "LIST" ? make_list(fractions, Type::list(fractions[0]->type)) : fractions[0];
}

void restore_arguments(const Json& call, const std::string& name, Exprs& args) {
  static const std::set<std::string> only_types = {"check_overflow", "return_type", "arguments",
                                                   "variable_return_type"};
  static const std::set<std::string> quantiles = {"quantile_cont", "quantile_disc", "approx_quantile"};
  const Json& data = call.at("function_data");
  if (std::ranges::all_of(data.items(), [](const auto& item) { return only_types.contains(item.key()); })) return;
  if (name == "median" || name == "mad") return;
  if (name == "icu_collate_" + std::string(text_of(data, "language")) && text_of(data, "tag").empty() &&
      text_of(data, "country").empty()) {
    return;
  }
  if (data.contains("lambda_expr")) {
    restore_lambda(data, name, args);
  } else if (name == "string_agg" && args.size() == 1) {
    args.push_back(make_literal(data.at("separator").get<std::string>(), TypeId::Text));
  } else if (quantiles.contains(name) && args.size() == 1) {
    args.push_back(quantile_fractions(call));
  } else if (data.contains("bind_data") && args.size() == 2 && name.find("aggr") != std::string::npos) {
    // list_aggregate(list, name, ...) hands its further arguments to the aggregate.
    const Exprs inner = lower_arguments(data["bind_data"].at("aggr_expr"), {});
    if (!inner.empty()) args.insert(args.end(), inner.begin() + 1, inner.end());
  } else {
    throw NotLowered("the bound arguments of " + name);
  }
}

bool steps_backwards(const Expr& step) {
  if (step.as<Cast>() != nullptr) return steps_backwards(*step.args[0]);
  if (!step.type.is_integer() || step.constant<Int128>() == nullptr) {
    throw NotLowered("a slice with an open end and a computed step");
  }
  return *step.constant<Int128>() < 0;
}

/// The bound that `list[2:]` leaves out arrives as a list, which SQL cannot spell.
void close_slice(Exprs& args) {
  for (const size_t bound : {1, 2}) {
    if (args.at(bound)->type.id() != TypeId::List) continue;
    const bool backwards = args.size() > 3 && steps_backwards(*args[3]);
    args[bound] = make_integer((bound == 1) != backwards ? 1 : -1);
  }
}

/// Whether the call is what the macro decimal_div stands for.
bool is_decimal_division(const Json& call) {
  const Json& args = call.at("children");
  if (text_of(call, "name") != "*" || text_of(args.at(0), "name") != embedded::kQuotientDigits) return false;
  bool by_unit = false;
  for_each_object(args.at(1), [&](const Json& object) { by_unit |= text_of(object, "name") == "lpad"; });
  return by_unit;
}

/// DuckDB takes the remainder of decimals that have no common type in doubles, and yet gives NULL for a zero divisor.
/// Its plan looks the same as for casts that the user wrote, which give NaN.
bool may_be_wide_remainder(const Json& call) {
  int digits = 0;
  int scale = 0;
  for (const Json& operand : call.at("children")) {
    if (text_of(operand, "expression_class") != "BOUND_CAST") return false;
    const Json& inner = operand.at("child");
    const Type type = lower_type(inner.contains("return_type") ? inner["return_type"] : inner.at("value").at("type"));
    if (!type.is_exact_number()) return false;
    digits = std::max(digits, static_cast<int>(decimal_text(range_of(type).max, 0).size()) - type.scale());
    scale = std::max(scale, type.scale());
  }
  return scale > 0 && digits + scale > Type::kMaxDecimalWidth;
}

ExprPtr date_part(const Exprs& args) {
  static const std::set<std::string> parts = {"year",   "quarter", "month",  "week",      "day",      "hour",
                                              "minute", "second",  "isodow", "dayofweek", "dayofyear"};
  const auto* part = args[0]->constant<std::string>();
  std::string unit = part != nullptr ? to_lower(*part) : "";
  if (unit == "dow") unit = "dayofweek";
  if (unit == "doy") unit = "dayofyear";
  return parts.contains(unit) ? make_call(unit, TypeId::Int64, {args[1]}) : make_call("date_part", TypeId::Int64, args);
}

}  // namespace

std::string canonical_name(const Json& call) {
  const std::string name(text_of(call, "name"));
  const auto found = kCanonicalNames.find(name);
  return found != kCanonicalNames.end() ? found->second : name;
}

Exprs lower_arguments(const Json& call, const Positions& input) {
  const std::string name = canonical_name(call);
  Exprs args = lower_expressions(call.at("children"), input);
  if (call.at("has_serialize").get<bool>()) {
    restore_arguments(call, name, args);
  } else if (call.at("original_arguments").size() > args.size()) {
    throw NotLowered("the bound arguments of " + name);
  }
  return args;
}

ExprPtr lower_function(const Json& call, const Positions& input) {
  // These tell of the statement as it was written, which ours is not.
  static const std::set<std::string> introspective = {"alias", "stats", "current_query", "typeof", "cast_to_type"};
  std::string name = canonical_name(call);
  const Type type = lower_type(call.at("return_type"));
  if (is_decimal_division(call)) return make_call("decimal_div", type, lower_arguments(call["children"][0], input));
  if (introspective.contains(name) || name == "struct_insert" || name == "struct_update" || name == "union_value") {
    throw NotLowered("the function " + name);
  }
  if (name == "%" && type == TypeId::Double && may_be_wide_remainder(call)) {
    throw NotLowered("a remainder of decimals that need over 38 digits together");
  }
  Exprs args = lower_arguments(call, input);
  if (name == "!~~") return make_test("not", {make_test("like", std::move(args))});
  if (name == "+" && args.size() == 1) return make_cast(args[0], type);
  if (name == "date_part" && type == TypeId::Int64) return date_part(args);
  if (name == "-" && args.size() == 1) name = "negate";
  if (name == "array_slice" || name == "list_slice") close_slice(args);
  return make_call(std::move(name), type, std::move(args));
}

}  // namespace dalang
