// The aggregate and window functions. Spark computes each distinct call of a form once, however often the form has it.
#include <fmt/format.h>

#include <algorithm>

#include "dalang/text.h"
#include "rules.h"

namespace dalang::spark {
namespace {

constexpr int kWidestSummand = 28;      ///< Spark's sum of decimals has ten digits more than they have.
constexpr int kWidestShortSummand = 8;  ///< Up to this width it adds 64-bit integers.

std::string call_of(std::string_view function, std::string_view args) {
  return fmt::format("{}{{[}}{}{{]}}", function, args);
}

/// Spark's sum of integers has 64 bits, and one of decimals is slow. So wide integers are added up in pieces, which
/// cannot overflow before 2^41 rows.
std::string exact_sum(const CallSite& call) {
  constexpr int kBits = 22;
  const Type& type = call.args[0]->type;
  const Type held = held_type(type);
  if (held.id() == TypeId::Decimal || (call.aggregate->distinct && type != TypeId::Boolean)) {
    const bool is_short = held.id() == TypeId::Decimal && held.width() <= kWidestShortSummand - 2;
    const int width = is_short ? kWidestShortSummand : std::max(held.width(), kWidestSummand);
    return call_of("sum", cast_as("{0}", Type::decimal(width, held.scale())));
  }
  const int bits = type == TypeId::Boolean ? 1 : type.fixed_bytes() * 8;
  std::vector<std::string> pieces;
  for (int shift = 0; shift < bits; shift += kBits) {
    std::string piece = shift == 0 ? "CAST({0} AS BIGINT)" : fmt::format("shiftright({{0}}, {})", shift);
    if (shift + kBits < bits) piece += fmt::format(" & {}", (1 << kBits) - 1);
    pieces.push_back(call_of("sum", piece) + (shift == 0 ? "" : fmt::format(" * {}BD", int64_t{1} << shift)));
  }
  return "(" + join(pieces, " + ") + ")";
}

Sql exact_total(const CallSite& call) { return cast_as(exact_sum(call), call.type); }

/// Spark's own average is a decimal that it has rounded already. DuckDB divides the unscaled sum.
Sql exact_average(const CallSite& call) {
  const int scale = call.args[0]->type.scale();
  const std::string sum = exact_sum(call);
  const std::string count = call_of("count", "{0}");
  std::string plain = fmt::format("try_divide(CAST({} AS DOUBLE), {})", sum, count);
  if (scale == 0 || scale > kInt64Digits) return plain;
  return fmt::format("coalesce(try_divide(CAST(try_multiply({}, {}BD) AS DOUBLE), {} * 1e{}D), {})", sum,
                     power_of_ten(scale), count, scale, plain);
}

bool has_one_direction(const std::vector<SortKey>& order) {
  return std::ranges::all_of(order, [&](const SortKey& key) { return key.descending == order[0].descending; });
}

/// The members of a struct that sorts as the call's keys do, each in its direction. Before each key is its NULL's
/// place.
std::string order_members(const std::vector<SortKey>& order) {
  std::vector<std::string> members;
  for (const auto& key : order) {
    members.push_back(fmt::format("'n{0}', {{#{0}}} IS {1}NULL, 'k{0}', {{#{0}}}", members.size(),
                                  key.descending == key.nulls_first ? "" : "NOT "));
  }
  return join(members, ", ");
}

/// The first argument's values in the call's order, with their NULLs.
std::string values_in_order(const CallSite& call) {
  const auto& order = call.aggregate->order;
  const std::string rows = call_of("collect_list", "named_struct(" + order_members(order) + ", 'v', {0})");
  if (has_one_direction(order)) return fmt::format("sort_array({}, {}).v", rows, !order[0].descending);
  std::string comparison;
  for (size_t i = 0; i < order.size(); ++i) {
    const int sign = order[i].descending ? -1 : 1;
    for (const char part : {'n', 'k'}) {
      comparison +=
          fmt::format(" WHEN a.{0}{1} < b.{0}{1} THEN {2} WHEN a.{0}{1} > b.{0}{1} THEN {3}", part, i, -sign, sign);
    }
  }
  return fmt::format("array_sort({}, (a, b) -> CASE{} ELSE 0 END).v", rows, comparison);
}

Sql joined_text(const CallSite& call) {
  if (call.args[1]->constant<std::string>() == nullptr) return std::nullopt;
  const std::string values = call.aggregate->order.empty() ? call_of("collect_list", "{0}") : values_in_order(call);
  return fmt::format("IF({} = 0, NULL, array_join({}, {{1}}))", call_of("count", "{0}"), values);
}

/// Without an order of its own, DuckDB's would follow that of a subquery, which Spark does not keep.
Sql listed(const CallSite& call) {
  if (call.aggregate->order.empty()) return std::nullopt;
  return fmt::format("IF({} = 0, NULL, {})", call_of("count", "1"), values_in_order(call));
}

RuleForm at_an_end(bool last) {
  return [last](const CallSite& call) -> Sql {
    const auto& order = call.aggregate->order;
    if (order.empty()) return std::nullopt;
    if (!has_one_direction(order)) return fmt::format("try_element_at({}, {})", values_in_order(call), last ? -1 : 1);
    return call_of(last != order[0].descending ? "max_by" : "min_by",
                   "{0}, named_struct(" + order_members(order) + ")");
  };
}

/// The first value that is not NULL.
Sql any_value(const CallSite& call) {
  if (call.aggregate->order.empty()) return call_of("first", "{0}, TRUE");
  return "get(array_compact(" + values_in_order(call) + "), 0)";
}

/// Rows with a NULL in either argument do not count. Which of several extreme rows is taken is open in DuckDB too.
RuleForm at_extreme(const char* function) {
  return [function](const CallSite& call) -> Sql {
    return call.aggregate->order.empty() ? Sql(call_of(function, "{0}, IF({0} IS NULL, NULL, {<1})")) : std::nullopt;
  };
}

Rules plain_aggregates() {
  const TypeSet bits = kIntegers | kShortUnsigned;
  Rules rules = {
      {"count", {}, "count{[}*{]}"},
      {"count", {kAny}, "count{[}{0}{]}"},
      {"count_if", {kBoolean}, exact_total},
      {"countif", {kBoolean}, exact_total},
      {"sum", {kWhole | kDecimal | kBoolean}, exact_total},
      {"sum", {kDouble}, "sum{[}{0}{]}"},
      {"avg", {kWhole | kDecimal}, exact_average},
      {"avg", {kDouble}, "avg{[}{0}{]}"},
      {"product", {kDouble}, "IF(count{[}{0}{]} = 0, NULL, aggregate(collect_list{[}{0}{]}, 1D, (a, b) -> a * b))"},
      {"min", {kSortable}, "min{[}{0}{]}"},
      {"max", {kSortable}, "max{[}{0}{]}"},
      {"min", {kAny}, "min_by{[}{0}, {<0}{]}"},
      {"max", {kAny}, "max_by{[}{0}, {<0}{]}"},
      {"bool_and", {kBoolean}, "min{[}{0}{]}"},
      {"bool_or", {kBoolean}, "max{[}{0}{]}"},
      {"bit_and", {bits}, "bit_and{[}{0}{]}"},
      {"bit_or", {bits}, "bit_or{[}{0}{]}"},
      {"bit_xor", {bits}, "bit_xor{[}{0}{]}"},
      {"any_value", {kAny}, any_value},
      {"first", {kAny}, at_an_end(false)},
      {"last", {kAny}, at_an_end(true)},
      {"list", {kAny}, listed},
      {"string_agg", {kText, kText}, joined_text},
  };
  for (const char* name : {"arg_min", "argmin", "min_by"}) rules.push_back({name, {kAny, kAny}, at_extreme("min_by")});
  for (const char* name : {"arg_max", "argmax", "max_by"}) rules.push_back({name, {kAny, kAny}, at_extreme("max_by")});
  return rules;
}

/// A function that only windows have. The argument at `counted`, if there is one, must be a constant from `least` on.
RuleForm in_window(size_t counted = 1, int least = 1) {
  return [counted, least](const CallSite& call) -> Sql {
    if (!call.aggregate->order.empty()) return std::nullopt;
    std::vector<std::string> args;
    while (args.size() < call.args.size()) args.push_back(fmt::format("{{{}}}", args.size()));
    if (counted < args.size()) {
      const auto count = count_in(call, counted, least);
      if (!count) return std::nullopt;
      args[counted] = std::to_string(*count);
    }
    const std::string form = call_of(call.function, join(args, ", "));
    return call.type == TypeId::Int64 ? cast_as(form, call.type) : form;
  };
}

Rules window_functions() {
  Rules rules = {
      {"ntile", {kIntegers}, in_window(0)},
      {"first_value", {kAny}, in_window()},
      {"last_value", {kAny}, in_window()},
      {"nth_value", {kAny, kIntegers}, in_window()},
      {"lag", {kAny}, in_window(1, -kMostCount), true},
      {"lead", {kAny}, in_window(1, -kMostCount), true},
  };
  for (const char* name : {"row_number", "rank", "dense_rank", "percent_rank", "cume_dist"}) {
    rules.push_back({name, {}, in_window()});
  }
  return rules;
}

}  // namespace

Rules aggregate_rules() {
  Rules rules = plain_aggregates();
  add(rules, window_functions());
  return rules;
}

}  // namespace dalang::spark
