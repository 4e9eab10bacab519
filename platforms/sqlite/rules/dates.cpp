#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "../functions/calendar.h"
#include "dalang/text.h"
#include "rules.h"

namespace dalang::sqlite {
namespace {

constexpr TypeSet kDays = {TypeId::Int32};
constexpr TypeSet kTime = {TypeId::Time};
constexpr TypeSet kTimestamp = {TypeId::Timestamp};

struct Period {
  std::string_view unit;
  std::string_view measure;
  int length;
};
constexpr int kDay = 86'400;
constexpr auto kPeriods = std::to_array<Period>({
    {"year", "months", 12},
    {"quarter", "months", 3},
    {"month", "months", 1},
    {"week", "seconds", 7 * kDay},
    {"day", "seconds", kDay},
    {"hour", "seconds", 3600},
    {"minute", "seconds", 60},
    {"second", "seconds", 1},
});

/// The one that the first argument names.
const Period* period_of(const CallSite& call) {
  const auto* unit = call.args[0]->constant<std::string>();
  if (unit == nullptr) return nullptr;
  const auto* period = std::ranges::find(kPeriods, to_lower(*unit), &Period::unit);
  return period != kPeriods.end() ? period : nullptr;
}

std::string date_arg(const CallSite& call, size_t arg) {
  return cast_call(placeholder(arg), call.args[arg]->type, TypeId::Date);
}

/// In UTC, a timestamp with a time zone is the same number as one without.
std::string timestamp_arg(const CallSite& call, size_t arg) {
  return call.args[arg]->type == TypeId::Date ? cast_call(placeholder(arg), TypeId::Date, TypeId::Timestamp)
                                              : placeholder(arg);
}

/// With a time zone, the order in which DuckDB adds months and the rest depends on their signs.
bool has_one_order(const Expr& interval) {
  const auto* constant = interval.constant<Interval>();
  if (constant != nullptr) return constant->months == 0 || (constant->days == 0 && constant->micros == 0);
  return interval.as<Call>() != nullptr && interval.as<Call>()->function.starts_with("to_");
}

Writer shift(const char* helper, size_t instant) {
  return [=](const CallSite& call) -> Sql {
    if (call.type == TypeId::TimestampTz && !has_one_order(*call.args[1 - instant])) return {};
    return fmt::format("{}({}, {})", helper, timestamp_arg(call, instant), placeholder(1 - instant));
  };
}

Sql date_part(const CallSite& call) {
  if (call.args[0]->type == TypeId::TimestampTz && (call.function == "year" || call.function == "decade")) {
    return fmt::format("(dl_year_of_era({}){})", date_arg(call, 0), call.function == "decade" ? " / 10" : "");
  }
  return fmt::format("dl_{}({})", call.function, date_arg(call, 0));
}

Sql date_trunc(const CallSite& call) {
  const Period* period = period_of(call);
  if (period == nullptr || call.type == TypeId::Date) return {};
  return fmt::format("dl_truncate_{}({}, {})", period->measure, timestamp_arg(call, 1), period->length);
}

Sql date_diff(const CallSite& call) {
  const Period* period = period_of(call);
  if (period == nullptr) return {};
  const std::string dates = date_arg(call, 1) + ", " + date_arg(call, 2);
  if (period->measure == "months") return fmt::format("dl_diff_months({}, {})", dates, period->length);
  if (period->length >= kDay) return fmt::format("dl_diff_days({}, {})", dates, period->length / kDay);
  if (call.args[1]->type == TypeId::Date)
    return fmt::format("(dl_diff_days({}, 1) * {})", dates, kDay / period->length);
  return fmt::format("dl_diff_seconds({{1}}, {{2}}, {})", period->length);
}

Sql format_time(const CallSite& call) {
  const auto* format = call.args[1]->constant<std::string>();
  if (format == nullptr) return {};
  for (size_t mark = format->find('%'); mark != std::string::npos; mark = format->find('%', mark + 2)) {
    if (kTimeSpecifiers.find((*format)[mark + 1]) == std::string_view::npos) return {};
  }
  return fmt::format("dl_strftime({{0}}, {}, {{1}})", type_code(call.args[0]->type));
}

std::string times(int months, int days, int64_t micros) {
  return fmt::format("dl_scale_interval(dl_interval({}, {}, {}), {{0}})", months, days, micros);
}

}  // namespace

std::vector<FunctionRule> date_rules(bool zone_is_utc) {
  const TypeSet stamp = zone_is_utc ? kTimestamp | TypeSet{TypeId::TimestampTz} : kTimestamp;
  const TypeSet instant = kDate | stamp;
  const TypeSet local = kDate | kTimestamp;
  return {
      {"+", {kDate, kDays}, "dl_add_days({0}, {1})"},
      {"+", {kDays, kDate}, "dl_add_days({1}, {0})"},
      {"-", {kDate, kDays}, "dl_add_days({0}, 0 - {1})"},
      {"-", {kDate, kDate}, "({0} - {1})"},
      {"+", {instant, kInterval}, shift("dl_add_interval", 0)},
      {"+", {kInterval, instant}, shift("dl_add_interval", 1)},
      {"-", {instant, kInterval}, shift("dl_subtract_interval", 0)},
      {"-", {kTimestamp, kTimestamp}, "dl_subtract_instants({0}, {1})"},
      {"+", {kDate, kTime}, "dl_add_time({0}, {1})"},
      {"+", {kTime, kInterval}, "dl_add_to_time({0}, {1})"},
      {"-", {kTime, kInterval}, "dl_subtract_from_time({0}, {1})"},
      {"date_trunc", {kText, instant}, date_trunc},
      {"date_diff", {kText, local, local}, date_diff},
      {"datediff", {kText, local, local}, date_diff},
      {"make_date", {kCount, kCount, kCount}, namesake},
      {"to_timestamp", {kDouble}, namesake},
      {"strftime", {instant, kText}, format_time},

      {"year", {instant}, date_part},
      {"quarter", {instant}, date_part},
      {"month", {instant}, date_part},
      {"day", {instant}, date_part},
      {"dayofweek", {instant}, date_part},
      {"dayofyear", {instant}, date_part},
      {"isodow", {instant}, date_part},
      {"week", {instant}, date_part},
      {"isoyear", {instant}, date_part},
      {"yearweek", {instant}, date_part},
      {"decade", {instant}, date_part},
      {"century", {instant}, date_part},
      {"dayname", {instant}, date_part},
      {"monthname", {instant}, date_part},
      {"last_day", {instant}, date_part},
      {"hour", {kTime}, "dl_hour_of_time({0})"},
      {"hour", {stamp}, namesake},
      {"minute", {stamp | kTime}, namesake},
      {"second", {stamp | kTime}, namesake},
      {"millisecond", {stamp | kTime}, namesake},
      {"microsecond", {stamp | kTime}, namesake},
      {"epoch", {kDate}, "dl_epoch_of_date({0})"},
      {"epoch", {stamp}, namesake},
      {"epoch_ms", {stamp}, namesake},
      {"epoch_us", {stamp}, namesake},

      {"to_years", {kCount}, times(12, 0, 0)},
      {"to_months", {kCount}, times(1, 0, 0)},
      {"to_weeks", {kCount}, times(0, 7, 0)},
      {"to_days", {kCount}, times(0, 1, 0)},
      {"to_hours", {kCount}, times(0, 0, kMicrosPerHour)},
      {"to_minutes", {kCount}, times(0, 0, kMicrosPerMinute)},
      {"+", {kInterval, kInterval}, "dl_add_intervals({0}, {1})"},
      {"-", {kInterval, kInterval}, "dl_subtract_intervals({0}, {1})"},
      {"*", {kInterval, kCount}, "dl_scale_interval({0}, {1})"},
      {"*", {kCount, kInterval}, "dl_scale_interval({1}, {0})"},
      {"negate", {kInterval}, "dl_scale_interval({0}, -1)"},
  };
}

}  // namespace dalang::sqlite
