// The parts of dates and times, as numbers and as text.
#include <fmt/format.h>

#include "calendar.h"

namespace dalang::sqlite {
namespace {

constexpr std::array kDayNames = {"Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"};
constexpr std::array kMonthNames = {"January", "February", "March",     "April",   "May",      "June",
                                    "July",    "August",   "September", "October", "November", "December"};

int64_t year_of(CivilDate date) { return date.year; }
/// With a time zone, the years before 1 count up from 1 again.
int64_t year_of_era(CivilDate date) { return date.year > 0 ? date.year : 1 - date.year; }
int64_t decade_of(CivilDate date) { return date.year / 10; }
int64_t century_of(CivilDate date) { return date.year > 0 ? (date.year - 1) / 100 + 1 : date.year / 100 - 1; }
int64_t quarter_of(CivilDate date) { return (date.month + 2) / 3; }
int64_t month_of(CivilDate date) { return date.month; }
int64_t day_of(CivilDate date) { return date.day; }
int64_t day_of_year(CivilDate date) { return days_from_civil(date) - days_from_civil({date.year, 1, 1}) + 1; }
/// Sunday is 0. 1970 began on a Thursday.
int64_t day_of_week(CivilDate date) { return floor_remainder(days_from_civil(date) + 4, 7); }
int64_t iso_day_of(CivilDate date) { return (day_of_week(date) + 6) % 7 + 1; }

/// An ISO week starts on Monday, and belongs to the year of its Thursday.
CivilDate thursday_of(CivilDate date) { return civil_from_days(days_from_civil(date) - iso_day_of(date) + 4); }
int64_t week_of(CivilDate date) { return (day_of_year(thursday_of(date)) + 6) / 7; }
int64_t iso_year_of(CivilDate date) { return thursday_of(date).year; }
int64_t year_week_of(CivilDate date) {
  return iso_year_of(date) * 100 + week_of(date) * (iso_year_of(date) > 0 ? 1 : -1);
}
int64_t last_day_of(CivilDate date) {
  const int64_t days = days_from_civil({date.year, date.month, days_in_month(date.year, date.month)});
  if (days >= kInfiniteDate) throw DataError("a date is out of range");
  return days;
}

template <int64_t (*part)(CivilDate)>
void date_part(const Invocation& call) {
  if (!is_infinite_date(call.integer(0))) call.give_integer(part(civil_from_days(call.integer(0))));
}

template <int64_t kUnit, int64_t kCycle>
void time_part(const Invocation& call) {
  if (!is_infinite_instant(call.integer(0))) call.give_integer(floor_remainder(call.integer(0), kCycle) / kUnit);
}

/// A time may be 24:00:00.
void hour_of_time(const Invocation& call) { call.give_integer(call.integer(0) / kMicrosPerHour); }

void day_name(const Invocation& call) {
  if (!is_infinite_date(call.integer(0))) call.give_text(kDayNames.at(day_of_week(civil_from_days(call.integer(0)))));
}

void month_name(const Invocation& call) {
  if (!is_infinite_date(call.integer(0))) call.give_text(kMonthNames.at(civil_from_days(call.integer(0)).month - 1));
}

void epoch_of_date(const Invocation& call) {
  constexpr int64_t kSecondsPerDay = kMicrosPerDay / kMicrosPerSecond;
  if (!is_infinite_date(call.integer(0))) call.give_real(static_cast<double>(call.integer(0) * kSecondsPerDay));
}

void epoch(const Invocation& call) {
  if (!is_infinite_instant(call.integer(0))) call.give_real(static_cast<double>(call.integer(0)) / kMicrosPerSecond);
}

template <int64_t kUnit>
void epoch_in(const Invocation& call) {
  if (!is_infinite_instant(call.integer(0))) call.give_integer(call.integer(0) / kUnit);
}

/// (date, date, the period's months): how many periods start after the first date, up to the second.
void month_boundaries(const Invocation& call) {
  if (is_infinite_date(call.integer(0)) || is_infinite_date(call.integer(1))) return;
  const auto period = [&](int arg) {
    const CivilDate date = civil_from_days(call.integer(arg));
    return call.integer(2) == 12 ? date.year : (date.year * 12 + date.month - 1) / call.integer(2);
  };
  call.give_integer(period(1) - period(0));
}

/// (date, date, the period's days): the whole periods from the first to the second.
void day_periods(const Invocation& call) {
  if (is_infinite_date(call.integer(0)) || is_infinite_date(call.integer(1))) return;
  call.give_integer((call.integer(1) - call.integer(0)) / call.integer(2));
}

/// (timestamp, timestamp, the period's seconds)
void second_boundaries(const Invocation& call) {
  if (is_infinite_instant(call.integer(0)) || is_infinite_instant(call.integer(1))) return;
  const int64_t period = call.integer(2) * kMicrosPerSecond;
  call.give_integer(floor_divide(call.integer(1), period) - floor_divide(call.integer(0), period));
}

std::string specified(char specifier, CivilDate date, int64_t time) {
  constexpr int64_t kLastShortYear = 9999;
  switch (specifier) {
    case 'Y':
      return fmt::format("{:0{}}", date.year, date.year >= 0 && date.year <= kLastShortYear ? 4 : 1);
    case 'm':
      return fmt::format("{:02}", date.month);
    case 'd':
      return fmt::format("{:02}", date.day);
    case 'j':
      return fmt::format("{:03}", day_of_year(date));
    case 'A':
    case 'a':
      return std::string(kDayNames.at(day_of_week(date))).substr(0, specifier == 'a' ? 3 : std::string::npos);
    case 'B':
    case 'b':
      return std::string(kMonthNames.at(date.month - 1)).substr(0, specifier == 'b' ? 3 : std::string::npos);
    case 'H':
      return fmt::format("{:02}", time / kMicrosPerHour);
    case 'M':
      return fmt::format("{:02}", time % kMicrosPerHour / kMicrosPerMinute);
    case 'S':
      return fmt::format("{:02}", time % kMicrosPerMinute / kMicrosPerSecond);
    case 'f':
      return fmt::format("{:06}", time % kMicrosPerSecond);
    default:
      return "%";
  }
}

/// (date or timestamp, its type, a format with only kTimeSpecifiers)
void format_time(const Invocation& call) {
  const int64_t position = call.integer(0);
  const bool is_date = call.type(1) == TypeId::Date;
  if (is_date ? is_infinite_date(position) : is_infinite_instant(position)) {
    return call.give_text(position > 0 ? "infinity" : "-infinity");
  }
  const CivilDate date = civil_from_days(is_date ? position : floor_divide(position, kMicrosPerDay));
  const int64_t time = is_date ? 0 : floor_remainder(position, kMicrosPerDay);
  const std::string_view format = call.text(2);
  std::string text;
  for (size_t i = 0; i < format.size(); ++i) {
    text += format[i] == '%' ? specified(format.at(++i), date, time) : std::string(1, format[i]);
  }
  call.give_text(text);
}

}  // namespace

void register_date_parts(const Registrar& registrar) {
  registrar.scalar<date_part<year_of>>("dl_year", 1);
  registrar.scalar<date_part<year_of_era>>("dl_year_of_era", 1);
  registrar.scalar<date_part<decade_of>>("dl_decade", 1);
  registrar.scalar<date_part<century_of>>("dl_century", 1);
  registrar.scalar<date_part<quarter_of>>("dl_quarter", 1);
  registrar.scalar<date_part<month_of>>("dl_month", 1);
  registrar.scalar<date_part<day_of>>("dl_day", 1);
  registrar.scalar<date_part<day_of_week>>("dl_dayofweek", 1);
  registrar.scalar<date_part<day_of_year>>("dl_dayofyear", 1);
  registrar.scalar<date_part<iso_day_of>>("dl_isodow", 1);
  registrar.scalar<date_part<week_of>>("dl_week", 1);
  registrar.scalar<date_part<iso_year_of>>("dl_isoyear", 1);
  registrar.scalar<date_part<year_week_of>>("dl_yearweek", 1);
  registrar.scalar<date_part<last_day_of>>("dl_last_day", 1);
  registrar.scalar<day_name>("dl_dayname", 1);
  registrar.scalar<month_name>("dl_monthname", 1);
  registrar.scalar<time_part<kMicrosPerHour, kMicrosPerDay>>("dl_hour", 1);
  registrar.scalar<hour_of_time>("dl_hour_of_time", 1);
  registrar.scalar<time_part<kMicrosPerMinute, kMicrosPerHour>>("dl_minute", 1);
  registrar.scalar<time_part<kMicrosPerSecond, kMicrosPerMinute>>("dl_second", 1);
  registrar.scalar<time_part<kMicrosPerMillisecond, kMicrosPerMinute>>("dl_millisecond", 1);
  registrar.scalar<time_part<1, kMicrosPerMinute>>("dl_microsecond", 1);
  registrar.scalar<epoch_of_date>("dl_epoch_of_date", 1);
  registrar.scalar<epoch>("dl_epoch", 1);
  registrar.scalar<epoch_in<kMicrosPerMillisecond>>("dl_epoch_ms", 1);
  registrar.scalar<epoch_in<1>>("dl_epoch_us", 1);
  registrar.scalar<month_boundaries>("dl_diff_months", 3);
  registrar.scalar<day_periods>("dl_diff_days", 3);
  registrar.scalar<second_boundaries>("dl_diff_seconds", 3);
  registrar.scalar<format_time>("dl_strftime", 3);
}

}  // namespace dalang::sqlite
