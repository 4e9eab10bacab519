#include "dalang/dataflow/constants.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "dalang/error.h"
#include "dalang/sqlgen/duckdb_dialect.h"
#include "dalang/text.h"
#include "sql/literals.h"

namespace dalang::detail {
namespace {

Constant plan_constant(const Value& value, const Type& type) {
  static const DuckDbDialect dialect;
  return {"(" + dialect.literal(value, type).value() + ")", type.sql(), true};
}

}  // namespace

std::string quoted_name(std::string_view name) {
  if (name.empty() || !is_utf8(name) || name.find('\0') != std::string_view::npos) {
    throw UsageError(
        fmt::format("\"{}\" is no name: that is UTF-8 text, not empty and without zero bytes", printable(name)));
  }
  return quote_name(name);
}

Constant text_constant(std::string_view text) {
  if (!is_utf8(text)) throw UsageError("a string in an expression is not UTF-8");
  return {literal_sql(text), "VARCHAR", true};
}

Constant integer_constant(std::string digits, size_t bytes, bool is_signed) {
  constexpr const char* kTypes[] = {"TINYINT", "SMALLINT", "INTEGER", "BIGINT"};
  const std::string type = fmt::format("{}{}", is_signed ? "" : "U", kTypes[std::countr_zero(bytes)]);
  // DuckDB types the digits before their sign, and those of the least INTEGER are too many.
  const bool typed = type == "INTEGER" && digits != std::to_string(INT32_MIN);
  return {digits.starts_with('-') ? "(" + digits + ")" : std::move(digits), type, typed};
}

Constant floating_constant(double number, bool single) {
  if (!single) return {literal_sql(number), "DOUBLE", true};
  return {fmt::format("CAST({} AS FLOAT)", literal_sql(number)), "FLOAT", true};
}

Constant date_constant(std::chrono::year_month_day day) {
  if (!day.ok()) throw UsageError("a date in an expression is not in the calendar");
  return plan_constant(Int128{std::chrono::sys_days(day).time_since_epoch().count()}, TypeId::Date);
}

Constant timestamp_constant(std::chrono::microseconds since_1970, std::chrono::nanoseconds rest) {
  if (rest.count() == 0) return plan_constant(Int128{since_1970.count()}, TypeId::Timestamp);
  return {fmt::format("make_timestamp_ns({})", (since_1970 + rest).count()), "TIMESTAMP_NS", true};
}

Constant interval_constant(int64_t months, int64_t days, int64_t microseconds) {
  if (!std::in_range<int32_t>(months) || !std::in_range<int32_t>(days)) {
    throw UsageError("a duration in an expression is too long");
  }
  return plan_constant(Interval{static_cast<int32_t>(months), static_cast<int32_t>(days), microseconds},
                       TypeId::Interval);
}

Constant list_constant(const std::vector<Constant>& items, const std::string& item_type) {
  std::vector<std::string> texts;
  for (const auto& item : items) texts.push_back(item.sql);
  const bool typed = item_type.empty() || (!items.empty() && std::ranges::all_of(items, &Constant::typed));
  return {"[" + join(texts, ", ") + "]", item_type.empty() ? "" : item_type + "[]", typed};
}

}  // namespace dalang::detail
