// The aggregate and window functions that the server computes as DuckDB does.
#include <fmt/format.h>

#include "dialect.h"
#include "rules.h"

namespace dalang::postgres {
namespace {

/// Those that are one element of an array, which a list is not.
constexpr TypeSet kScalars =
    kSortable | kFloats | kBoolean | kText | kBlob | kUuid | TypeSet{TypeId::Interval, TypeId::Json, TypeId::Enum};

/// The server's own average is a numeric that it has rounded already. DuckDB divides the unscaled sum.
Sql exact_average(const CallSite& call) {
  const int scale = call.args[0]->type.scale();
  if (scale == 0) return "(sum{[}{0}{]}::float8 / count{[}{0}{]}::float8)";
  const std::string unit = fmt::format("1e{}", scale);
  return "((sum{[}{0}{]} * " + unit + ")::float8 / (count{[}{0}{]} * " + unit + ")::float8)";
}

/// The server takes a separator from each row, and a NULL one as empty.
Sql joined_text(const CallSite& call) {
  if (call.args[1]->constant<std::string>() == nullptr) return std::nullopt;
  // With DISTINCT, the argument must be spelled as the key of its ORDER BY is.
  return "(string_agg{[}{<0}, {1}{]} COLLATE \"default\")";
}

/// A form that picks from an array of the group's values. It has either the call's ORDER BY or one of its own. A window
/// would build the array again for each row.
RuleForm picked(std::string form, bool needs_order) {
  return [form = std::move(form), needs_order](const CallSite& call) -> Sql {
    const bool has_order = !call.aggregate->order.empty();
    return !call.in_window && !call.aggregate->distinct && has_order == needs_order ? Sql("(" + form + ")")
                                                                                    : std::nullopt;
  };
}

/// Rows with a NULL in either argument do not count. Which of several extreme rows is taken is open in DuckDB too.
RuleForm at_extreme(const std::string& direction) {
  const std::string value = "CASE WHEN {1} IS NOT NULL THEN {0} END";
  return picked("(array_agg{[}" + value + " ORDER BY {0} IS NULL, {<1} " + direction + " NULLS LAST{]})[1]", false);
}

/// In a window or with an order, DuckDB's is the first value that is not NULL. The server promises no such thing.
Sql any_value(const CallSite& call) {
  return call.in_window || !call.aggregate->order.empty() ? std::nullopt : Sql("any_value{[}{0}{]}");
}

Rules picking_aggregates() {
  const TypeSet keys = kSortable | kFloats | kBoolean | kText | kBlob;
  Rules rules = {
      {"first", {kScalars}, picked("(array_agg{[}{0}{]})[1]", true)},
      {"last", {kScalars}, picked("(array_agg{[}{0}{]})[cardinality(array_agg{[}{0}{]})]", true)},
      {"any_value", {kScalars}, picked("(array_remove(array_agg{[}{0}{]}, NULL))[1]", true)},
      {"list", {kSortable | kFloats | kBoolean | kText}, picked("(array_agg{[}{0}{]})::{type}", true)},
      {"min", {kBlob}, picked("(array_agg{[}{0} ORDER BY {0} NULLS LAST{]})[1]", false)},
      {"max", {kBlob}, picked("(array_agg{[}{0} ORDER BY {0} DESC NULLS LAST{]})[1]", false)},
  };
  for (const char* name : {"arg_min", "argmin", "min_by"}) rules.push_back({name, {kScalars, keys}, at_extreme("ASC")});
  for (const char* name : {"arg_max", "argmax", "max_by"})
    rules.push_back({name, {kScalars, keys}, at_extreme("DESC")});
  return rules;
}

Rules exact_aggregates() {
  return {
      {"count", {}, "count{[}*{]}"},
      {"count", {kAny}, "count{[}{0}{]}"},
      {"sum", {kIntegers}, "(sum{[}{0}{]})::numeric"},
      {"sum", {kBoolean}, "(sum{[}{0}::int4{]})::numeric"},
      {"count_if", {kBoolean}, "(sum{[}{0}::int4{]})::numeric"},
      {"countif", {kBoolean}, "(sum{[}{0}::int4{]})::numeric"},
      {"bit_and", {kIntegers}, "bit_and{[}{0}{]}"},
      {"bit_or", {kIntegers}, "bit_or{[}{0}{]}"},
      {"sum", {kNumerics}, "sum{[}{0}{]}"},
      {"avg", {kIntegers | kNumerics}, exact_average},
      {"min", {kSortable | kFloats}, "min{[}{0}{]}"},
      {"max", {kSortable | kFloats}, "max{[}{0}{]}"},
      {"min", {kBoolean}, "bool_and{[}{0}{]}"},
      {"max", {kBoolean}, "bool_or{[}{0}{]}"},
      {"min", {kUuid}, "(min{[}{0}::text COLLATE \"C\"{]})::uuid"},
      {"max", {kUuid}, "(max{[}{0}::text COLLATE \"C\"{]})::uuid"},
      {"bool_and", {kBoolean}, "bool_and{[}{0}{]}"},
      {"bool_or", {kBoolean}, "bool_or{[}{0}{]}"},
  };
}

Rules text_aggregates() {
  return {
      {"min", {kText}, "(min{[}{<0}{]} COLLATE \"default\")"},
      {"max", {kText}, "(max{[}{<0}{]} COLLATE \"default\")"},
      {"string_agg", {kText, kText}, joined_text},
  };
}

Rules float_aggregates() {
  return {
      // DuckDB's sum starts from 0, and so is never -0.
      {"sum", {kDouble}, "(sum{[}{0}{]} + 0)"},
      {"avg", {kDouble}, "avg{[}{0}{]}"},
  };
}

Rules window_functions() {
  Rules rules = {
      {"ntile", {kIntegers}, with_counts("ntile{[}{0}::int4{]}", {{0, 1}})},
      {"first_value", {kAny}, "first_value{[}{0}{]}"},
      {"last_value", {kAny}, "last_value{[}{0}{]}"},
      {"nth_value", {kAny, kIntegers}, with_counts("nth_value{[}{0}, {1}::int4{]}", {{1, 1}})},
  };
  for (const std::string name : {"row_number", "rank", "dense_rank", "percent_rank", "cume_dist"}) {
    rules.push_back({name, {}, name + "{[}{]}"});
  }
  for (const std::string name : {"lag", "lead"}) {
    add(rules, {{name, {kAny}, name + "{[}{0}{]}"},
                {name, {kAny, kIntegers}, with_counts(name + "{[}{0}, {1}::int4{]}", {{1, -kMostCount}})},
                {name,
                 {kAny, kIntegers, kAny},
                 with_counts(name + "{[}{0}::{type}, {1}::int4, {2}::{type}{]}", {{1, -kMostCount}})}});
  }
  return rules;
}

}  // namespace

Rules aggregate_rules(const Source& source, const Server& server) {
  Rules rules = exact_aggregates();
  if (server.is_utf8) add(rules, text_aggregates());
  if (source.allows(feature::kFloatArithmetic)) add(rules, float_aggregates());
  if (server.version >= 140'000) rules.push_back({"bit_xor", {kIntegers}, "bit_xor{[}{0}{]}"});
  if (server.version >= 160'000) rules.push_back({"any_value", {kScalars}, any_value});
  if (source.allows(feature::kGroupArrays)) add(rules, picking_aggregates());
  add(rules, statistical_rules(source));
  add(rules, window_functions());
  return rules;
}

}  // namespace dalang::postgres
