// The calendar, over days and microseconds since 1970. An infinite date stays so when moved, and has no parts.
#include <algorithm>

#include "functions.h"

namespace dalang::sqlite {
namespace {

constexpr int64_t kMicrosPerMinute = 60 * kMicrosPerSecond;
constexpr int64_t kMicrosPerHour = 60 * kMicrosPerMinute;

int64_t floor_remainder(int64_t a, int64_t b) { return a % b + (a % b < 0 ? b : 0); }

void give_finite(const Invocation& call, Int128 position, int64_t infinity) {
  if (position <= -infinity || position >= infinity) throw DataError("a date or timestamp is out of range");
  call.give_integer(static_cast<int64_t>(position));
}

/// (months, days, microseconds)
void make_interval(const Invocation& call) {
  const Interval interval{static_cast<int32_t>(call.integer(0)), static_cast<int32_t>(call.integer(1)),
                          call.integer(2)};
  call.give_blob({reinterpret_cast<const char*>(&interval), sizeof interval});
}

void add_days(const Invocation& call) {
  const int64_t days = call.integer(0);
  if (std::abs(days) == kInfiniteDate) return call.give_integer(days);
  give_finite(call, Int128{days} + call.integer(1), kInfiniteDate);
}

/// A day that the new month lacks becomes its last.
int64_t add_months(int64_t days, int64_t months) {
  const CivilDate date = civil_from_days(days);
  const int64_t total = date.year * 12 + date.month - 1 + months;
  const int64_t year = floor_divide(total, 12);
  const int month = static_cast<int>(floor_remainder(total, 12)) + 1;
  return days_from_civil({year, month, std::min(date.day, days_in_month(year, month))});
}

template <int64_t kSign>
void add_interval(const Invocation& call) {
  const int64_t micros = call.integer(0);
  if (std::abs(micros) == kInfiniteTimestamp) return call.give_integer(micros);
  const Interval interval = interval_of(call.value(1));
  const int64_t days = add_months(floor_divide(micros, kMicrosPerDay), kSign * interval.months) + kSign * interval.days;
  give_finite(call,
              Int128{days} * kMicrosPerDay + floor_remainder(micros, kMicrosPerDay) + Int128{kSign} * interval.micros,
              kInfiniteTimestamp);
}

int64_t year_of(CivilDate date) { return date.year; }
int64_t quarter_of(CivilDate date) { return (date.month + 2) / 3; }
int64_t month_of(CivilDate date) { return date.month; }
int64_t day_of(CivilDate date) { return date.day; }
int64_t day_of_year(CivilDate date) { return days_from_civil(date) - days_from_civil({date.year, 1, 1}) + 1; }
/// Sunday is 0. 1970 began on a Thursday.
int64_t day_of_week(CivilDate date) { return floor_remainder(days_from_civil(date) + 4, 7); }

/// An ISO week starts on Monday, and belongs to the year of its Thursday.
int64_t week_of(CivilDate date) {
  const int64_t thursday = days_from_civil(date) - (day_of_week(date) + 6) % 7 + 3;
  return (day_of_year(civil_from_days(thursday)) + 6) / 7;
}

template <int64_t (*part)(CivilDate)>
void date_part(const Invocation& call) {
  const int64_t days = call.integer(0);
  if (std::abs(days) != kInfiniteDate) call.give_integer(part(civil_from_days(days)));
}

template <int64_t kUnit, int64_t kCycle>
void time_part(const Invocation& call) {
  const int64_t micros = call.integer(0);
  if (std::abs(micros) != kInfiniteTimestamp) call.give_integer(floor_remainder(micros, kCycle) / kUnit);
}

/// (timestamp, the period's months)
void truncate_months(const Invocation& call) {
  const int64_t micros = call.integer(0);
  if (std::abs(micros) == kInfiniteTimestamp) return call.give_integer(micros);
  const CivilDate date = civil_from_days(floor_divide(micros, kMicrosPerDay));
  const int month = date.month - static_cast<int>((date.month - 1) % call.integer(1));
  give_finite(call, Int128{days_from_civil({date.year, month, 1})} * kMicrosPerDay, kInfiniteTimestamp);
}

/// (timestamp, the period's seconds). Periods count from a Monday, so that weeks start on one.
void truncate_seconds(const Invocation& call) {
  constexpr int64_t kMonday = 4 * kMicrosPerDay;
  const int64_t micros = call.integer(0);
  if (std::abs(micros) == kInfiniteTimestamp) return call.give_integer(micros);
  const int64_t period = call.integer(1) * kMicrosPerSecond;
  give_finite(call, Int128{micros} - floor_remainder(micros % period - kMonday, period), kInfiniteTimestamp);
}

}  // namespace

void register_dates(const Registrar& registrar) {
  registrar.scalar<make_interval>("dl_interval", 3);
  registrar.scalar<add_days>("dl_add_days", 2);
  registrar.scalar<add_interval<1>>("dl_add_interval", 2);
  registrar.scalar<add_interval<-1>>("dl_subtract_interval", 2);
  registrar.scalar<date_part<year_of>>("dl_year", 1);
  registrar.scalar<date_part<quarter_of>>("dl_quarter", 1);
  registrar.scalar<date_part<month_of>>("dl_month", 1);
  registrar.scalar<date_part<day_of>>("dl_day", 1);
  registrar.scalar<date_part<day_of_week>>("dl_dayofweek", 1);
  registrar.scalar<date_part<day_of_year>>("dl_dayofyear", 1);
  registrar.scalar<date_part<week_of>>("dl_week", 1);
  registrar.scalar<time_part<kMicrosPerHour, kMicrosPerDay>>("dl_hour", 1);
  registrar.scalar<time_part<kMicrosPerMinute, kMicrosPerHour>>("dl_minute", 1);
  registrar.scalar<time_part<kMicrosPerSecond, kMicrosPerMinute>>("dl_second", 1);
  registrar.scalar<truncate_months>("dl_truncate_months", 2);
  registrar.scalar<truncate_seconds>("dl_truncate_seconds", 2);
}

}  // namespace dalang::sqlite
