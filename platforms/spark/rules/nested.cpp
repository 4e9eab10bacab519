// Lists, structs and lambdas.
#include <fmt/format.h>

#include <algorithm>

#include "dalang/plan/effects.h"
#include "dalang/text.h"
#include "rules.h"

namespace dalang::spark {
namespace {

constexpr TypeSet kStruct{TypeId::Struct};
constexpr TypeSet kLists{TypeId::List, TypeId::Array};
constexpr TypeSet kBigint{TypeId::Int64};
/// Spark makes a series as one value, in the memory of one task.
constexpr int kLongestSeries = 10'000'000;

Sql packed(const CallSite& call) {
  std::vector<std::string> members;
  while (members.size() < call.args.size()) members.push_back(fmt::format("'f{0}', {{{0}}}", members.size()));
  return "named_struct(" + join(members, ", ") + ")";
}

Sql extracted(const CallSite& call) {
  const auto& names = call.args[0]->type.names();
  const auto* name = call.args[1]->constant<std::string>();
  const auto is_named = [&](const std::string& each) { return equals_ignoring_case(each, *name); };
  const size_t index =
      name != nullptr ? std::ranges::find_if(names, is_named) - names.begin() : count_in(call, 1, 1).value_or(0) - 1;
  return index < names.size() ? Sql(member("{0}", index)) : std::nullopt;
}

/// `range` leaves its end out. A step of zero, or one that leads away from the end, gives no values.
RuleForm series(const DialectOptions& options) {
  return [&options](const CallSite& call) -> Sql {
    const size_t count = call.args.size();
    if (count > 3) return std::nullopt;
    const std::string start = count > 1 ? "{0}" : "0L";
    const std::string end = count > 1 ? "{1}" : "{0}";
    const std::string step = count > 2 ? "{2}" : "1L";
    const bool open = call.function == "range";
    const std::string has_values =
        fmt::format("IF({2} > 0, {0} <{3} {1}, {2} < 0 AND {0} >{3} {1})", start, end, step, open ? "" : "=");
    const std::string last = open ? fmt::format("{} - IF({} > 0, 1, -1)", end, step) : end;
    const Sql values = decline_if(options, feature::kRareArguments,
                                  fmt::format("(CAST({} AS DOUBLE) - {}) / {} > {}", end, start, step, kLongestSeries),
                                  fmt::format("sequence({}, {}, {})", start, last, step));
    if (!values) return std::nullopt;
    return unless_null({start, end, step}, fmt::format("IF({}, {}, array())", has_values, *values));
  };
}

std::string parameter_name(const Expr& number) { return fmt::format("dalang_p{}", *number.constant<Int128>()); }

Sql lambda_parameter(const CallSite& call) { return parameter_name(*call.args[0]); }

/// Its arguments are the parameters, and then the body. Spark counts positions from 0.
Sql lambda(const CallSite& call) {
  if (call.args.size() > 3 || is_volatile(*call.args.back())) return std::nullopt;
  const std::string element = parameter_name(*call.args[0]->args[0]);
  if (call.args.size() == 2) return element + " -> {1}";
  const std::string position = parameter_name(*call.args[1]->args[0]);
  return fmt::format("({0}, {1}) -> transform(array({1} + 1L), {1} -> {{2}})[0]", element, position);
}

RuleForm with_lambda(std::string function) {
  return [function = std::move(function)](const CallSite& call) -> Sql {
    return call.args[1]->calls("lambda") ? Sql(function + "({0}, {1})") : std::nullopt;
  };
}

}  // namespace

Rules nested_rules(const DialectOptions& options) {
  const std::string position = "TRY_CAST(IF({1} = 0 OR {1} < -2147483647, NULL, {1}) AS INT)";
  return {
      {"list_value", {}, "CAST(array() AS {type})"},
      {"list_value", {kAny}, "array({*})", true},
      {"row", {kAny}, packed, true},
      {"struct_pack", {kAny}, packed, true},
      {"struct_extract", {kStruct, kAny}, extracted},
      {"array_extract", {kLists, kIntegers}, "try_element_at({0}, " + position + ")"},
      {"length", {kLists}, "CAST(array_size({0}) AS BIGINT)"},
      {"list_contains", {kList, kSortable}, unless_null({"{0}", "{1}"}, "coalesce(array_contains({0}, {1}), FALSE)")},
      {"range", {kBigint}, series(options), true},
      {"generate_series", {kBigint}, series(options), true},
      {"lambda", {kAny}, lambda, true},
      {"lambda_parameter", {kAny}, lambda_parameter},
      {"list_transform", {kList, kAny}, with_lambda("transform")},
      {"list_apply", {kList, kAny}, with_lambda("transform")},
      {"list_filter", {kList, kBoolean}, with_lambda("filter")},
  };
}

}  // namespace dalang::spark
