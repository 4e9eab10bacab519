// Functions of dates and times. A result past the year 9999 is NULL with a warning.
#include <fmt/format.h>

#include <map>

#include "dalang/text.h"
#include "rules.h"

namespace dalang::mysql {
namespace {

constexpr TypeSet kDays{TypeId::Int32};
constexpr TypeSet kInterval{TypeId::Interval};
constexpr TypeSet kTime{TypeId::Time};

/// The year 0 is reached without a warning.
std::string in_calendar(const std::string& moment) { return guarded("YEAR(" + moment + ") = 0", moment); }

/// Both move by months first, and keep to the end of a shorter month.
RuleForm shifted(size_t moment, int sign) {
  return [=](const CallSite& call) -> Sql {
    const auto* interval = call.args[1 - moment]->constant<Interval>();
    if (interval == nullptr || std::abs(interval->micros / kMicrosPerDay) > INT32_MAX / 1000) return std::nullopt;
    // With a time zone, the order in which DuckDB adds months and the rest depends on their signs.
    const bool is_mixed = interval->months != 0 && (interval->days != 0 || interval->micros != 0);
    if (is_mixed && call.type == TypeId::TimestampTz) return std::nullopt;
    std::string sql = fmt::format("{{{}}}", moment);
    const auto add = [&](int64_t count, const char* unit) {
      if (count == 0) return;
      sql = fmt::format("({} + INTERVAL {} {})", sql, sign * count, unit);
      if (sign * count < 0) sql = in_calendar(sql);
    };
    add(interval->months, "MONTH");
    add(interval->days, "DAY");
    add(interval->micros, "MICROSECOND");
    return sql;
  };
}

/// The form for the unit that the first argument names.
RuleForm by_unit(std::map<std::string, std::string> forms) {
  return [forms = std::move(forms)](const CallSite& call) -> Sql {
    const auto* unit = call.args[0]->constant<std::string>();
    const auto form = unit != nullptr ? forms.find(to_lower(*unit)) : forms.end();
    return form != forms.end() ? Sql(form->second) : std::nullopt;
  };
}

RuleForm truncated() {
  const auto back = [](const char* days) { return fmt::format("(CAST({{1}} AS DATE) - INTERVAL {} DAY)", days); };
  const auto on = [](const char* seconds) {
    return fmt::format("(CAST({{1}} AS DATE) + INTERVAL {} SECOND)", seconds);
  };
  return by_unit({
      {"year", back("(DAYOFYEAR({1}) - 1)")},
      {"quarter", "(" + back("(DAYOFMONTH({1}) - 1)") + " - INTERVAL ((MONTH({1}) - 1) % 3) MONTH)"},
      {"month", back("(DAYOFMONTH({1}) - 1)")},
      {"week", back("WEEKDAY({1})")},
      {"day", "CAST({1} AS DATE)"},
      {"hour", on("(HOUR({1}) * 3600)")},
      {"minute", on("(HOUR({1}) * 3600 + MINUTE({1}) * 60)")},
      {"second", on("(HOUR({1}) * 3600 + MINUTE({1}) * 60 + SECOND({1}))")},
  });
}

}  // namespace

Rules date_rules(bool in_utc) {
  const TypeSet stamp = in_utc ? TypeSet{TypeId::Timestamp, TypeId::TimestampTz} : TypeSet{TypeId::Timestamp};
  const TypeSet moment = kDate | stamp;
  const TypeSet local{TypeId::Date, TypeId::Timestamp};
  return {
      {"+", {kDate, kDays}, in_calendar("({0} + INTERVAL {1} DAY)")},
      {"+", {kDays, kDate}, in_calendar("({1} + INTERVAL {0} DAY)")},
      {"-", {kDate, kDays}, in_calendar("({0} - INTERVAL {1} DAY)")},
      {"-", {kDate, kDate}, "DATEDIFF({0}, {1})"},
      {"+", {moment, kInterval}, shifted(0, 1)},
      {"+", {kInterval, moment}, shifted(1, 1)},
      {"-", {moment, kInterval}, shifted(0, -1)},
      {"date_trunc", {kText, moment}, truncated()},
      {"date_diff",
       {kText, local, local},
       by_unit({{"year", "(CAST(YEAR({2}) AS SIGNED) - CAST(YEAR({1}) AS SIGNED))"},
                {"month", "((CAST(YEAR({2}) AS SIGNED) - CAST(YEAR({1}) AS SIGNED)) * 12 + MONTH({2}) - MONTH({1}))"},
                {"day", "DATEDIFF({2}, {1})"}})},
      {"last_day", {moment}, "LAST_DAY({0})"},
      // MySQL's has the type YEAR, which takes 24 for 2024.
      {"year", {moment}, "CAST(YEAR({0}) AS SIGNED)"},
      {"quarter", {moment}, "QUARTER({0})"},
      {"month", {moment}, "MONTH({0})"},
      {"week", {moment}, "WEEK({0}, 3)"},
      {"day", {moment}, "DAYOFMONTH({0})"},
      {"dayofweek", {moment}, "(DAYOFWEEK({0}) - 1)"},
      {"isodow", {moment}, "(WEEKDAY({0}) + 1)"},
      {"dayofyear", {moment}, "DAYOFYEAR({0})"},
      {"hour", {stamp | kTime}, "HOUR({0})"},
      {"minute", {stamp | kTime}, "MINUTE({0})"},
      {"second", {stamp | kTime}, "SECOND({0})"},
      {"millisecond", {stamp | kTime}, "(SECOND({0}) * 1000 + MICROSECOND({0}) DIV 1000)"},
      {"microsecond", {stamp | kTime}, "(SECOND({0}) * 1000000 + MICROSECOND({0}))"},
  };
}

}  // namespace dalang::mysql
