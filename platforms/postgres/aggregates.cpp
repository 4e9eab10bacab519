// The aggregate and window functions that the server computes as DuckDB does.
#include <fmt/format.h>

#include "dialect.h"
#include "rules.h"

namespace dalang::postgres {
namespace {

constexpr TypeSet kUuid{TypeId::Uuid};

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

Rules exact_aggregates() {
  return {
      {"count", {}, "count{[}*{]}"},
      {"count", {kAny}, "count{[}{0}{]}"},
      {"sum", {kIntegers}, "(sum{[}{0}{]})::numeric"},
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
  Rules rules;
  for (const std::string name : {"sum", "avg", "stddev_samp", "stddev_pop", "var_samp", "var_pop"}) {
    rules.push_back({name, {kDouble}, name + "{[}{0}{]}"});
  }
  return rules;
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
    add(rules,
        {{name, {kAny}, name + "{[}{0}{]}"},
         {name, {kAny, kIntegers}, with_counts(name + "{[}{0}, {1}::int4{]}", {{1, 0}})},
         {name, {kAny, kIntegers, kAny}, with_counts(name + "{[}{0}::{type}, {1}::int4, {2}::{type}{]}", {{1, 0}})}});
  }
  return rules;
}

}  // namespace

Rules aggregate_rules(const Source& source, const Server& server) {
  Rules rules = exact_aggregates();
  if (server.is_utf8) add(rules, text_aggregates());
  if (source.allows(feature::kFloatArithmetic)) add(rules, float_aggregates());
  add(rules, window_functions());
  return rules;
}

}  // namespace dalang::postgres
