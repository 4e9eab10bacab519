// Making and moving dates, times and intervals.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "calendar.h"

namespace dalang::sqlite {
namespace {

void give_finite(const Invocation& call, Int128 position, int64_t infinity) {
  if (position <= -infinity || position >= infinity) throw DataError("a date or timestamp is out of range");
  call.give_integer(static_cast<int64_t>(position));
}

void give_interval(const Invocation& call, Int128 months, Int128 days, Int128 micros) {
  const Interval interval{static_cast<int32_t>(months), static_cast<int32_t>(days), static_cast<int64_t>(micros)};
  if (interval.months != months || interval.days != days || interval.micros != micros) {
    throw DataError("overflow: an interval is out of range");
  }
  call.give_blob({reinterpret_cast<const char*>(&interval), sizeof interval});
}

/// (months, days, microseconds)
void make_interval(const Invocation& call) { give_interval(call, call.integer(0), call.integer(1), call.integer(2)); }

void scale_interval(const Invocation& call) {
  const Interval interval = interval_of(call.value(0));
  const Int128 factor = call.integer(1);
  give_interval(call, interval.months * factor, interval.days * factor, interval.micros * factor);
}

template <int kSign>
void add_intervals(const Invocation& call) {
  const Interval a = interval_of(call.value(0));
  const Interval b = interval_of(call.value(1));
  const Int128 sign = kSign;
  give_interval(call, a.months + sign * b.months, a.days + sign * b.days, a.micros + sign * b.micros);
}

void subtract_instants(const Invocation& call) {
  if (is_infinite_instant(call.integer(0)) || is_infinite_instant(call.integer(1))) {
    throw DataError("cannot subtract infinite timestamps");
  }
  int64_t micros = 0;
  if (__builtin_sub_overflow(call.integer(0), call.integer(1), &micros)) {
    throw DataError("overflow: the difference of two timestamps is out of range");
  }
  give_interval(call, 0, micros / kMicrosPerDay, micros % kMicrosPerDay);
}

/// (year, month, day)
void make_date(const Invocation& call) {
  const int64_t year = call.integer(0);
  const int64_t month = call.integer(1);
  const int64_t day = call.integer(2);
  if (!range_of(TypeId::Int32).contains(year) || month < 1 || month > 12 || day < 1 ||
      day > days_in_month(year, static_cast<int>(month))) {
    throw DataError(fmt::format("the date {}-{}-{} is out of range", year, month, day));
  }
  give_finite(call, days_from_civil({year, static_cast<int>(month), static_cast<int>(day)}), kInfiniteDate);
}

void from_unix_seconds(const Invocation& call) {
  const double micros = std::nearbyint(call.real(0) * kMicrosPerSecond);
  give_finite(call, std::abs(micros) < 0x1p63 ? static_cast<int64_t>(micros) : kInfiniteTimestamp, kInfiniteTimestamp);
}

/// (date, time)
void add_time(const Invocation& call) {
  const int64_t days = call.integer(0);
  if (is_infinite_date(days)) return call.give_integer(days > 0 ? kInfiniteTimestamp : -kInfiniteTimestamp);
  give_finite(call, Int128{days} * kMicrosPerDay + call.integer(1), kInfiniteTimestamp);
}

/// (time, interval): around the clock.
template <int64_t kSign>
void move_time(const Invocation& call) {
  const int64_t micros = interval_of(call.value(1)).micros % kMicrosPerDay;
  call.give_integer(floor_remainder(call.integer(0) + kSign * micros, kMicrosPerDay));
}

void add_days(const Invocation& call) {
  const int64_t days = call.integer(0);
  if (is_infinite_date(days)) return call.give_integer(days);
  // There is one date before minus infinity.
  if (days + call.integer(1) == std::numeric_limits<int32_t>::min()) return call.give_integer(days + call.integer(1));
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
  if (is_infinite_instant(micros)) return call.give_integer(micros);
  const Interval interval = interval_of(call.value(1));
  const int64_t days = add_months(floor_divide(micros, kMicrosPerDay), kSign * interval.months) + kSign * interval.days;
  give_finite(call,
              Int128{days} * kMicrosPerDay + floor_remainder(micros, kMicrosPerDay) + Int128{kSign} * interval.micros,
              kInfiniteTimestamp);
}

/// (timestamp, the period's months)
void truncate_months(const Invocation& call) {
  const int64_t micros = call.integer(0);
  if (is_infinite_instant(micros)) return call.give_integer(micros);
  const CivilDate date = civil_from_days(floor_divide(micros, kMicrosPerDay));
  const int month = date.month - static_cast<int>((date.month - 1) % call.integer(1));
  give_finite(call, Int128{days_from_civil({date.year, month, 1})} * kMicrosPerDay, kInfiniteTimestamp);
}

/// (timestamp, the period's seconds). Periods count from a Monday, so that weeks start on one.
void truncate_seconds(const Invocation& call) {
  constexpr int64_t kMonday = 4 * kMicrosPerDay;
  const int64_t micros = call.integer(0);
  if (is_infinite_instant(micros)) return call.give_integer(micros);
  const int64_t period = call.integer(1) * kMicrosPerSecond;
  give_finite(call, Int128{micros} - floor_remainder(micros % period - kMonday, period), kInfiniteTimestamp);
}

}  // namespace

void register_dates(const Registrar& registrar) {
  registrar.scalar<make_interval>("dl_interval", 3);
  registrar.scalar<add_days>("dl_add_days", 2);
  registrar.scalar<add_interval<1>>("dl_add_interval", 2);
  registrar.scalar<add_interval<-1>>("dl_subtract_interval", 2);
  registrar.scalar<scale_interval>("dl_scale_interval", 2);
  registrar.scalar<add_intervals<1>>("dl_add_intervals", 2);
  registrar.scalar<add_intervals<-1>>("dl_subtract_intervals", 2);
  registrar.scalar<subtract_instants>("dl_subtract_instants", 2);
  registrar.scalar<make_date>("dl_make_date", 3);
  registrar.scalar<from_unix_seconds>("dl_to_timestamp", 1);
  registrar.scalar<add_time>("dl_add_time", 2);
  registrar.scalar<move_time<1>>("dl_add_to_time", 2);
  registrar.scalar<move_time<-1>>("dl_subtract_from_time", 2);
  registrar.scalar<truncate_months>("dl_truncate_months", 2);
  registrar.scalar<truncate_seconds>("dl_truncate_seconds", 2);
}

}  // namespace dalang::sqlite
