#include "xlsx/number_cells.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cmath>

#include "dalang/text.h"

namespace dalang::xlsx {
namespace {

namespace chrono = std::chrono;
using Shape = NumberShape::Kind;
using Kind = SheetCell::Kind;

constexpr double kDaySeconds = 86'400;
constexpr int64_t kDayMilliseconds = 86'400'000;
constexpr chrono::sys_days kDayZero = chrono::year(1899) / 12 / 30;
constexpr chrono::sys_days kDayZeroOf1904 = chrono::year(1904) / 1 / 1;
constexpr chrono::sys_days kLastDay = chrono::year(9999) / 12 / 31;
/// The format counts 29 February 1900, a day that never was.
constexpr int64_t kFalseLeapDay = 60;

template <class T>
bool parse_all(std::string_view text, T& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size();
}

/// The part for positive numbers in lower case, without literal text, colours and conditions. `[h]` becomes `[`.
std::string placeholders(std::string_view code) {
  std::string kept;
  for (size_t i = 0; i < code.size() && code[i] != ';'; ++i) {
    if (code[i] == '"') {
      i = std::min(code.find('"', i + 1), code.size());
    } else if (code[i] == '\\' || code[i] == '_' || code[i] == '*') {
      ++i;
    } else if (code[i] == '[') {
      const size_t end = std::min(code.find(']', i), code.size());
      const std::string inside = to_lower(code.substr(i + 1, end - i - 1));
      if (!inside.empty() && inside.find_first_not_of("hms") == std::string::npos) kept += '[';
      i = end;
    } else {
      kept += code[i];
    }
  }
  return to_lower(kept);
}

std::string clock_text(int64_t milliseconds) {
  const int64_t seconds = milliseconds / 1000;
  std::string text = fmt::format("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
  return milliseconds % 1000 == 0 ? text : fmt::format("{}.{:03}", text, milliseconds % 1000);
}

void set(SheetCell& cell, Kind kind, std::string text) {
  cell.kind = kind;
  cell.text = std::move(text);
}

void read_serial(double serial, Shape shape, bool counts_from_1904, SheetCell& cell) {
  const auto refuse = [&] { set(cell, Kind::FalseDate, fmt::to_string(serial)); };
  if (std::abs(serial) > static_cast<double>((kLastDay - kDayZero).count() + 1)) return refuse();
  const int64_t milliseconds = std::llround(std::abs(serial) * kDayMilliseconds);
  if (shape == Shape::Duration || (shape == Shape::Time && serial < 0)) {
    return set(cell, Kind::Duration, (serial < 0 ? "-" : "") + clock_text(milliseconds));
  }
  if (serial < 0) return refuse();
  int64_t days = milliseconds / kDayMilliseconds;
  const int64_t time = milliseconds % kDayMilliseconds;
  if (days == 0 && (shape == Shape::Time || (shape == Shape::Timestamp && !counts_from_1904))) {
    return set(cell, Kind::Time, clock_text(time));
  }
  if (shape == Shape::Time && milliseconds == kDayMilliseconds) return set(cell, Kind::Time, "24:00:00");
  if (!counts_from_1904 && (days == 0 || days == kFalseLeapDay)) return refuse();
  if (!counts_from_1904 && days < kFalseLeapDay) ++days;
  const chrono::sys_days day = (counts_from_1904 ? kDayZeroOf1904 : kDayZero) + chrono::days(days);
  if (day > kLastDay) return refuse();
  const chrono::year_month_day date(day);
  const std::string text =
      fmt::format("{}-{:02}-{:02}", int{date.year()}, unsigned{date.month()}, unsigned{date.day()});
  // A time is kept even if the format hides it.
  if (shape == Shape::Date && time == 0) return set(cell, Kind::Date, text);
  set(cell, Kind::Timestamp, text + " " + clock_text(time));
}

size_t significant_digits(std::string_view number) {
  number = number.substr(0, number.find_first_of("eE"));
  const size_t first = number.find_first_of("123456789");
  if (first == std::string_view::npos) return 0;
  number = number.substr(first, number.find_last_of("123456789") + 1 - first);
  return number.size() - std::ranges::count(number, '.');
}

std::optional<double> seconds_of(std::string_view time) {
  int hours = 0;
  int minutes = 0;
  double seconds = 0;
  if (time.size() < 8 || time[2] != ':' || time[5] != ':' || !parse_all(time.substr(0, 2), hours) ||
      !parse_all(time.substr(3, 2), minutes) || !parse_all(time.substr(6), seconds)) {
    return std::nullopt;
  }
  return hours * 3600 + minutes * 60 + seconds;
}

std::optional<chrono::sys_days> day_of(std::string_view text) {
  int year = 0;
  unsigned month = 0;
  unsigned day = 0;
  if (text.size() != 10 || text[4] != '-' || text[7] != '-' || !parse_all(text.substr(0, 4), year) ||
      !parse_all(text.substr(5, 2), month) || !parse_all(text.substr(8, 2), day)) {
    return std::nullopt;
  }
  const auto date = chrono::year(year) / chrono::month(month) / chrono::day(day);
  return date.ok() ? std::optional<chrono::sys_days>(date) : std::nullopt;
}

}  // namespace

NumberShape shape_of_format(std::string_view code) {
  const std::string signs = replace_all(replace_all(placeholders(code), "am/pm", "h"), "general", "");
  const auto has = [&](std::string_view any) { return signs.find_first_of(any) != std::string::npos; };
  if (has("[")) return {Shape::Duration};
  // Bare letters beside digits are a currency, as in `0.00 DM`. Only seconds have places.
  if (!has("#?") && (!has("0") || signs.find("s.0") != std::string::npos)) {
    if (has("hs")) return {has("dy") ? Shape::Timestamp : Shape::Time};
    if (has("dmy")) return {Shape::Date};
  }
  const auto zeros = static_cast<size_t>(std::ranges::count(signs, '0'));
  if (zeros > 1 && signs.find_first_not_of("0- ") == std::string::npos) return {Shape::Plain, zeros};
  return {has(".%/") ? Shape::WithPlaces : Shape::Plain};
}

NumberShape shape_of_builtin(int id) {
  const auto within = [&](int first, int last) { return id >= first && id <= last; };
  if (id == 22 || id == 77) return {Shape::Timestamp};
  if (id == 46 || id == 79) return {Shape::Duration};
  if (within(18, 21) || within(32, 33) || within(45, 47) || within(75, 80)) return {Shape::Time};
  // Those from 27 on are of East Asian and Thai editions.
  if (within(14, 17) || within(27, 36) || within(50, 58) || within(71, 74) || id == 81) return {Shape::Date};
  const bool has_places = id == 2 || id == 4 || within(7, 13) || within(39, 40) || within(43, 44) || id == 48;
  return {has_places ? Shape::WithPlaces : Shape::Plain};
}

bool read_number_cell(std::string_view number, const NumberShape& shape, bool counts_from_1904, SheetCell& cell) {
  constexpr double kExactIntegers = 9'007'199'254'740'992;
  constexpr size_t kDoubleDigits = 17;
  if (number.starts_with('+')) number.remove_prefix(1);
  double value = 0;
  if (!parse_all(number, value) || !std::isfinite(value)) return false;
  if (shape.kind >= Shape::Date) {
    read_serial(value, shape.kind, counts_from_1904, cell);
    return true;
  }
  int64_t whole = 0;
  const bool is_integer = parse_all(number, whole);
  // Some programs write more digits than a double has. They are kept, for a reader that can hold them.
  const bool is_long = !is_integer && significant_digits(number) > kDoubleDigits;
  if (is_long || !(is_integer || (value == std::trunc(value) && std::abs(value) < kExactIntegers))) {
    set(cell, Kind::Number, is_long ? std::string(number) : fmt::to_string(value));
    return true;
  }
  if (!is_integer) whole = static_cast<int64_t>(value);
  if (shape.padded_digits > 0 && whole >= 0) {
    set(cell, Kind::Text, fmt::format("{:0{}}", whole, shape.padded_digits));
  } else {
    set(cell, shape.kind == Shape::WithPlaces ? Kind::Number : Kind::Integer, fmt::to_string(whole));
  }
  return true;
}

void read_date_cell(std::string_view text, const NumberShape& shape, SheetCell& cell) {
  if (text.ends_with('Z')) text.remove_suffix(1);
  const auto clock = [](double seconds) { return clock_text(std::llround(seconds * 1000)); };
  if (const auto seconds = seconds_of(text.substr(text.starts_with('T') ? 1 : 0))) {
    return set(cell, Kind::Time, clock(*seconds));
  }
  const std::string date(text.substr(0, 10));
  const auto seconds = text.size() > 10 ? seconds_of(text.substr(11)) : 0;
  if (!day_of(date) || !seconds) return set(cell, Kind::FalseDate, std::string(text));
  if (*seconds == 0 && (shape.kind == Shape::Date || text.size() == 10)) return set(cell, Kind::Date, date);
  if (shape.kind == Shape::Time && date < "1900") return set(cell, Kind::Time, clock(*seconds));
  set(cell, Kind::Timestamp, date + " " + clock(*seconds));
}

std::optional<double> serial_of(std::string_view moment) {
  if (const auto seconds = seconds_of(moment)) return *seconds / kDaySeconds;
  const auto day = day_of(moment.substr(0, 10));
  const auto seconds = moment.size() > 10 ? seconds_of(moment.substr(11)) : 0;
  if (!day || !seconds || (*day - kDayZero).count() <= kFalseLeapDay) return std::nullopt;
  // Its last millisecond could be rounded into the year 10000.
  if (*day == kLastDay && *seconds > kDaySeconds - 0.0009) return std::nullopt;
  return static_cast<double>((*day - kDayZero).count()) + *seconds / kDaySeconds;
}

}  // namespace dalang::xlsx
