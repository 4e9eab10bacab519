#include "dates.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "cells.h"
#include "dalang/text.h"
#include "numbers.h"

namespace dalang::duck {
namespace {

constexpr auto kMonths =
    std::to_array<std::string_view>({"january", "february", "march", "april", "may", "june", "july", "august",
                                     "september", "october", "november", "december"});
constexpr std::string_view kSpecifiers = "YymdbBhaAHIMSfgnpz%";
/// As in POSIX, two digits stand for 1969 to 2068.
constexpr int kFirstShortYear = 69;
constexpr int kMicroDigits = 6;
constexpr size_t kDateBytes = 10;

inline std::optional<int32_t> day_of(int year, int month, int day) {
  using namespace std::chrono;
  if (year < 1 || month < 1 || month > 12 || day < 1 || day > 31) return std::nullopt;
  const year_month_day date = std::chrono::year(year) / month / day;
  return date.ok() ? std::optional(static_cast<int32_t>(sys_days(date).time_since_epoch().count())) : std::nullopt;
}

int full_year(int year) { return year + (year < kFirstShortYear ? 2000 : 1900); }

/// 100 if they are no digits.
int two_digits(std::string_view text, size_t at) {
  return is_ascii_digit(text[at]) && is_ascii_digit(text[at + 1]) ? (text[at] - '0') * 10 + (text[at + 1] - '0') : 100;
}

struct Digits {
  int value = 0;
  int count = 0;

  bool has(int least, int most) const { return count >= least && count <= most; }
};

struct Clock {
  int hour = 0;
  int minute = 0;
  int second = 0;
  int64_t micros = 0;
  std::optional<bool> is_afternoon;

  std::optional<int64_t> time() const {
    if (minute > 59 || second > 59 || (is_afternoon ? hour < 1 || hour > 12 : hour > 23)) return std::nullopt;
    const int64_t hours = is_afternoon ? hour % 12 + (*is_afternoon ? 12 : 0) : hour;
    return ((hours * 60 + minute) * 60 + second) * kMicrosPerSecond + micros;
  }
};

class MomentReader {
 public:
  explicit MomentReader(std::string_view text) : text_(text) {}

  std::optional<WrittenMoment> read_any() {
    const bool starts_with_time = text_.size() > 2 && (text_[1] == ':' || text_[2] == ':');
    if (!starts_with_time) {
      if (!take_date() || !moment_.has_date()) return std::nullopt;
      if (text_.empty()) return moment_;
      take(',');
      if (!take('T') && !take_spaces()) return std::nullopt;
    }
    if (!take_time() || (!starts_with_time && !text_.empty() && !take_offset()) || !text_.empty()) return std::nullopt;
    return moment_;
  }

  std::optional<WrittenMoment> read_as(std::string_view format) {
    for (size_t i = 0; i < format.size(); ++i) {
      const bool is_specifier = format[i] == '%';
      if (is_specifier) i += format[i + 1] == '-' ? 2 : 1;
      if (!(is_specifier ? take_part(format[i]) : format[i] == ' ' ? take_spaces() : take(format[i]))) return {};
    }
    moment_.is_iso = false;
    moment_.days.fill(day_of(year_, month_, day_));
    if (has_clock_) moment_.time = clock_.time();
    if (!text_.empty() || !moment_.has_date() || (has_clock_ && !moment_.time)) return std::nullopt;
    return moment_;
  }

 private:
  bool take(char c) {
    const bool is_next = text_.starts_with(c);
    if (is_next) text_.remove_prefix(1);
    return is_next;
  }

  bool take_spaces() {
    const size_t before = text_.size();
    while (take(' ')) continue;
    return text_.size() < before;
  }

  bool take_word(std::string_view word) {
    const bool is_next = text_.size() >= word.size() && equals_ignoring_case(text_.substr(0, word.size()), word);
    if (is_next) text_.remove_prefix(word.size());
    return is_next;
  }

  Digits take_digits(int most) {
    Digits digits;
    for (; digits.count < most && !text_.empty() && is_ascii_digit(text_[0]); ++digits.count) {
      digits.value = digits.value * 10 + (text_[0] - '0');
      text_.remove_prefix(1);
    }
    return digits;
  }

  bool take_number(int least, int most, int& value) {
    const Digits digits = take_digits(most);
    value = digits.value;
    return digits.count >= least;
  }

  std::string_view take_letters() {
    const std::string_view word = text_.substr(0, std::ranges::find_if_not(text_, is_letter) - text_.begin());
    text_.remove_prefix(word.size());
    return word;
  }

  bool take_month_name() {
    const std::string_view word = take_letters();
    const auto* month = std::ranges::find_if(kMonths, [&](std::string_view name) {
      return word.size() >= 3 && equals_ignoring_case(word, name.substr(0, word.size()));
    });
    month_ = static_cast<int>(month - kMonths.begin()) + 1;
    return month != kMonths.end();
  }

  bool take_date() {
    const Digits first = take_digits(4);
    if (first.count == 0) return take_named_date(first);
    const char separator = text_.empty() ? '\0' : text_[0];
    if (!take('-') && !take('/') && !take('.') && !take(' ')) return false;
    const Digits second = take_digits(2);
    if (second.count == 0) return take_named_date(first);
    if (separator == ' ' || !take(separator)) return false;
    const Digits third = take_digits(4);
    if (first.count == 4) {
      moment_.is_iso = separator == '-';
      moment_.days.fill(day_of(first.value, second.value, third.value));
      // 2024.1.5 is as likely a version.
      return separator == '.' ? second.count == 2 && third.count == 2 : third.has(1, 2);
    }
    moment_.is_iso = false;
    moment_.separator = separator;
    moment_.has_short_year = third.count == 2;
    const bool is_padded = first.count == 2 && second.count == 2;
    const int year = moment_.has_short_year ? full_year(third.value) : third.value;
    moment_.days[kDayFirst] = day_of(year, second.value, first.value);
    moment_.days[kMonthFirst] = day_of(year, first.value, second.value);
    if (moment_.has_short_year && is_padded && separator != '.') {
      moment_.days[kYearFirst] = day_of(full_year(first.value), second.value, third.value);
    }
    return first.count <= 2 && (third.count == 4 || (third.count == 2 && (is_padded || separator == '/')));
  }

  /// `31 Jan 2024`, `31-Jan-24` or `January 31, 2024`, after the day if that is first.
  bool take_named_date(Digits day) {
    take_spaces();
    if (!take_month_name()) return false;
    take('.');
    if (day.count == 0) {
      if (!take_spaces()) return false;
      day = take_digits(2);
    }
    take(',');
    if (!take_spaces() && !take('-') && !take('/')) return false;
    const Digits year = take_digits(4);
    moment_.is_iso = false;
    moment_.has_short_year = year.count == 2;
    moment_.days.fill(day_of(year.count == 2 ? full_year(year.value) : year.value, month_, day.value));
    return day.has(1, 2) && (year.count == 2 || year.count == 4);
  }

  bool take_fraction() {
    const Digits digits = take_digits(kMicroDigits);
    clock_.micros = digits.value * PlainNumber::kPowers[kMicroDigits - digits.count];
    for (Digits more = take_digits(1); more.count > 0; more = take_digits(1)) moment_.is_finer |= more.value != 0;
    return digits.count > 0;
  }

  bool take_half_of_day() {
    if (take_word("am")) {
      clock_.is_afternoon = false;
    } else if (take_word("pm")) {
      clock_.is_afternoon = true;
    }
    return clock_.is_afternoon.has_value();
  }

  bool take_time() {
    const Digits hour = take_digits(2);
    clock_.hour = hour.value;
    if (hour.count == 0 || !take(':') || !take_number(2, 2, clock_.minute)) return false;
    const bool has_seconds = take(':');
    if (has_seconds && (!take_number(2, 2, clock_.second) || (take('.') && !take_fraction()))) return false;
    if (take_spaces() || (!text_.empty() && is_letter(text_[0]))) take_half_of_day();
    moment_.is_iso &= has_seconds && !clock_.is_afternoon;
    moment_.is_terse = hour.count == 1 && !has_seconds && !clock_.is_afternoon;
    moment_.time = clock_.time();
    return moment_.time.has_value();
  }

  bool take_offset() {
    take_spaces();
    moment_.offset = 0;
    if (take('Z') || ((take_word("utc") || take_word("gmt")) && text_.empty())) return true;
    const bool is_west = take('-');
    Clock offset;
    if ((!is_west && !take('+')) || !take_number(2, 2, offset.hour)) return false;
    if ((take(':') || (!text_.empty() && is_ascii_digit(text_[0]))) && !take_number(2, 2, offset.minute)) return false;
    const auto micros = offset.time();
    if (micros) moment_.offset = is_west ? -*micros : *micros;
    return micros.has_value();
  }

  bool take_part(char specifier) {
    has_clock_ |= specifier == 'H' || specifier == 'I';
    switch (specifier) {
      case 'Y':
        return take_number(4, 4, year_);
      case 'y':
        return take_number(2, 2, year_) && (year_ = full_year(year_)) > 0;
      case 'm':
        return take_number(1, 2, month_);
      case 'd':
        return take_number(1, 2, day_);
      case 'b':
      case 'B':
      case 'h':
        return take_month_name();
      case 'a':
      case 'A':
        return !take_letters().empty();
      case 'H':
      case 'I':
        return take_number(1, 2, clock_.hour);
      case 'M':
        return take_number(1, 2, clock_.minute);
      case 'S':
        return take_number(1, 2, clock_.second);
      case 'p':
        return take_half_of_day();
      case 'z':
        return take_offset();
      case '%':
        return take('%');
      default:
        return take_fraction();
    }
  }

  std::string_view text_;
  WrittenMoment moment_;
  Clock clock_;
  bool has_clock_ = false;
  int year_ = 1900;
  int month_ = 1;
  int day_ = 1;
};

/// The letter of each specifier. One that is cut short gives a space.
std::string specifiers_of(std::string_view format) {
  std::string letters;
  for (size_t i = format.find('%'); i != std::string_view::npos; i = format.find('%', i + 1)) {
    i += format.substr(i).starts_with("%-") ? 2 : 1;
    letters += i < format.size() ? format[i] : ' ';
  }
  return letters;
}

}  // namespace

std::optional<int32_t> WrittenMoment::day(std::optional<DateOrder> order) const {
  if (order) return days[*order];
  std::optional<int32_t> only;
  for (const auto& each : days) {
    if (each && only && each != only) return std::nullopt;
    if (each) only = each;
  }
  return only;
}

std::optional<WrittenMoment> read_moment(std::string_view text) { return MomentReader(text).read_any(); }

std::optional<WrittenMoment> read_moment(std::string_view text, std::string_view format) {
  return MomentReader(text).read_as(format);
}

bool read_iso_date(std::string_view text, int64_t& days) {
  if (text.size() != kDateBytes || text[4] != '-' || text[7] != '-') return false;
  const int century = two_digits(text, 0);
  const int year = two_digits(text, 2);
  const auto day = day_of(century * 100 + year, two_digits(text, 5), two_digits(text, 8));
  days = day.value_or(0);
  return day && century < 100 && year < 100;
}

bool read_iso_timestamp(std::string_view text, int64_t& micros) {
  constexpr size_t kWholeBytes = 19;
  int64_t days = 0;
  if (text.size() < kWholeBytes || !read_iso_date(text.substr(0, kDateBytes), days) ||
      (text[kDateBytes] != ' ' && text[kDateBytes] != 'T') || text[13] != ':' || text[16] != ':') {
    return false;
  }
  Clock clock{two_digits(text, 11), two_digits(text, 14), two_digits(text, 17)};
  if (text.size() > kWholeBytes) {
    const std::string_view fraction = text.substr(kWholeBytes + 1);
    if (text[kWholeBytes] != '.' || fraction.empty() || fraction.size() > kMicroDigits) return false;
    for (const char digit : fraction) {
      if (!is_ascii_digit(digit)) return false;
      clock.micros = clock.micros * 10 + (digit - '0');
    }
    clock.micros *= PlainNumber::kPowers[kMicroDigits - fraction.size()];
  }
  const auto time = clock.time();
  micros = days * kMicrosPerDay + time.value_or(0);
  return time.has_value();
}

std::optional<std::string> unknown_date_specifier(std::string_view format) {
  const std::string letters = specifiers_of(format);
  const size_t unknown = letters.find_first_not_of(kSpecifiers);
  return unknown != std::string::npos ? std::optional(std::string{'%', letters[unknown]}) : std::nullopt;
}

std::optional<DateOrder> date_order_of(std::string_view format) {
  const std::string letters = specifiers_of(format);
  const size_t day = letters.find('d');
  const size_t month = letters.find('m');
  if (day == std::string::npos || month == std::string::npos) return std::nullopt;
  if (letters.find_first_of("Yy") < std::min(day, month)) {
    return letters.find('y') != std::string::npos ? std::optional(kYearFirst) : std::nullopt;
  }
  return day < month ? kDayFirst : kMonthFirst;
}

std::string date_format_of(const WrittenMoment& moment, DateOrder order) {
  const char* year = moment.has_short_year ? "%y" : "%Y";
  if (order == kYearFirst) return fmt::format("{1}{0}%m{0}%d", moment.separator, year);
  if (order == kDayFirst) return fmt::format("%d{0}%m{0}{1}", moment.separator, year);
  return fmt::format("%m{0}%d{0}{1}", moment.separator, year);
}

}  // namespace dalang::duck
