#include "dalang/plan/value.h"

#include <fmt/format.h>

#include <array>
#include <cmath>

namespace dalang {
namespace {

constexpr auto kPowers = [] {
  std::array<Int128, Type::kMaxDecimalWidth + 1> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

constexpr int64_t kDaysPerEra = 146'097;        // 400 years
constexpr int64_t kMarchOfYearZero = -719'468;  // Years that start in March have the leap day last.

template <class T>
IntegerRange range() {
  return {std::numeric_limits<T>::min(), std::numeric_limits<T>::max()};
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Takes exactly `count` digits from the front of `text`.
std::optional<int> take_digits(std::string_view& text, size_t count) {
  if (text.size() < count) return {};
  int number = 0;
  for (size_t i = 0; i < count; ++i) {
    if (!is_digit(text[i])) return {};
    number = number * 10 + (text[i] - '0');
  }
  text.remove_prefix(count);
  return number;
}

bool take(std::string_view& text, char c) {
  if (!text.starts_with(c)) return false;
  text.remove_prefix(1);
  return true;
}

/// DuckDB converts the two halves of a 128-bit number apart, which can round twice.
double wide_to_double(Int128 value) {
  const auto upper = static_cast<int64_t>(value >> 64);
  const auto lower = static_cast<uint64_t>(value);
  if (value == static_cast<int64_t>(value)) return static_cast<double>(static_cast<int64_t>(value));
  if (upper == -1) return -static_cast<double>(~lower) - 1;
  return static_cast<double>(lower) + std::ldexp(static_cast<double>(upper), 64);
}

std::string time_text(int64_t micros) {
  const int64_t seconds = micros / kMicrosPerSecond;
  std::string text = fmt::format("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
  if (micros % kMicrosPerSecond != 0) text += fmt::format(".{:06}", micros % kMicrosPerSecond);
  return text;
}

std::string date_text(int64_t days, std::string_view time) {
  const auto [year, month, day] = civil_from_days(days);
  return fmt::format("{:04}-{:02}-{:02}{}{}", year > 0 ? year : 1 - year, month, day, time, year > 0 ? "" : " BC");
}

std::string number_text(Int128 number, const Type& type) {
  const auto small = static_cast<int64_t>(number);
  switch (type.id()) {
    case TypeId::Boolean:
      return number != 0 ? "true" : "false";
    case TypeId::Date:
      if (std::abs(small) == kInfiniteDate) return small > 0 ? "infinity" : "-infinity";
      return date_text(small, "");
    case TypeId::Time:
      return time_text(small);
    case TypeId::Timestamp:
    case TypeId::TimestampTz: {
      if (std::abs(small) == kInfiniteTimestamp) return small > 0 ? "infinity" : "-infinity";
      const int64_t days = floor_divide(small, kMicrosPerDay);
      const std::string zone = type.id() == TypeId::TimestampTz ? "+00" : "";
      return date_text(days, " " + time_text(static_cast<int64_t>(number - Int128{days} * kMicrosPerDay)) + zone);
    }
    default:
      return decimal_text(number, type.scale());
  }
}

}  // namespace

Int128 power_of_ten(int exponent) { return kPowers.at(exponent); }

IntegerRange range_of(const Type& type) {
  switch (type.id()) {
    case TypeId::Boolean:
      return {0, 1};
    case TypeId::Int8:
      return range<int8_t>();
    case TypeId::Int16:
      return range<int16_t>();
    case TypeId::Int32:
      return range<int32_t>();
    case TypeId::Int64:
      return range<int64_t>();
    case TypeId::UInt8:
      return range<uint8_t>();
    case TypeId::UInt16:
      return range<uint16_t>();
    case TypeId::UInt32:
      return range<uint32_t>();
    case TypeId::UInt64:
      return range<uint64_t>();
    case TypeId::Decimal:
      return {1 - kPowers[type.width()], kPowers[type.width()] - 1};
    default: {
      const auto max = static_cast<Int128>(~UInt128{0} >> 1);
      return {-max - 1, max};
    }
  }
}

std::optional<Int128> rescale(Int128 unscaled, int from_scale, int to_scale) {
  if (to_scale >= from_scale) {
    Int128 result = 0;
    if (__builtin_mul_overflow(unscaled, power_of_ten(to_scale - from_scale), &result)) return {};
    return result;
  }
  const Int128 divisor = power_of_ten(from_scale - to_scale);
  const Int128 rest = unscaled % divisor;
  return unscaled / divisor + (rest >= divisor / 2 ? 1 : 0) - (-rest >= divisor / 2 ? 1 : 0);
}

double decimal_to_double(Int128 unscaled, int scale) {
  constexpr Int128 kExact = Int128{1} << 53;
  const Int128 unit = power_of_ten(scale);
  if (scale == 0 || (unscaled >= -kExact && unscaled <= kExact)) {
    return wide_to_double(unscaled) / static_cast<double>(unit);
  }
  return wide_to_double(unscaled / unit) + wide_to_double(unscaled % unit) / static_cast<double>(unit);
}

std::string decimal_text(Int128 unscaled, int scale) {
  const UInt128 magnitude = unscaled < 0 ? -static_cast<UInt128>(unscaled) : static_cast<UInt128>(unscaled);
  std::string digits = fmt::format("{:0{}}", magnitude, scale + 1);
  if (scale > 0) digits.insert(digits.size() - scale, ".");
  return unscaled < 0 ? "-" + digits : digits;
}

std::optional<Int128> parse_decimal(std::string_view text, int scale) {
  const bool negative = take(text, '-');
  if (!negative) take(text, '+');
  Int128 number = 0;
  int fraction = -1;
  bool any = false;
  for (char c : text) {
    if (c == '.' && fraction < 0) {
      fraction = 0;
      continue;
    }
    if (!is_digit(c)) return {};
    any = true;
    if (fraction == scale) {
      if (c != '0') return {};
      continue;
    }
    if (fraction >= 0) ++fraction;
    const int digit = negative ? '0' - c : c - '0';
    if (__builtin_mul_overflow(number, 10, &number) || __builtin_add_overflow(number, digit, &number)) return {};
  }
  return any ? rescale(number, std::max(fraction, 0), scale) : std::nullopt;
}

CivilDate civil_from_days(int64_t days) {
  days -= kMarchOfYearZero;
  const int64_t era = floor_divide(days, kDaysPerEra);
  int64_t rest = days - era * kDaysPerEra;
  // The last century of an era and the last year of four are a day longer.
  const int64_t centuries = std::min<int64_t>(rest / 36'524, 3);
  rest -= centuries * 36'524;
  const int64_t leap_cycles = rest / 1461;
  rest -= leap_cycles * 1461;
  const int64_t years = std::min<int64_t>(rest / 365, 3);
  rest -= years * 365;
  const auto since_march = static_cast<int>((5 * rest + 2) / 153);
  const int month = (since_march + 2) % 12 + 1;
  return {era * 400 + centuries * 100 + leap_cycles * 4 + years + (month <= 2 ? 1 : 0), month,
          static_cast<int>(rest) - (153 * since_march + 2) / 5 + 1};
}

int64_t days_from_civil(CivilDate date) {
  const int64_t year = date.year - (date.month <= 2 ? 1 : 0);
  const int64_t leap_days = floor_divide(year, 4) - floor_divide(year, 100) + floor_divide(year, 400);
  return kMarchOfYearZero + year * 365 + leap_days + (153 * ((date.month + 9) % 12) + 2) / 5 + date.day - 1;
}

int days_in_month(int64_t year, int month) {
  if (month == 2) return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) ? 29 : 28;
  return month == 4 || month == 6 || month == 9 || month == 11 ? 30 : 31;
}

std::optional<int32_t> parse_date(std::string_view text) {
  const auto year = take_digits(text, 4);
  const auto month = take(text, '-') ? take_digits(text, 2) : std::nullopt;
  const auto day = take(text, '-') ? take_digits(text, 2) : std::nullopt;
  if (!year || !month || !day || !text.empty()) return {};
  if (*month < 1 || *month > 12 || *day < 1 || *day > days_in_month(*year, *month)) return {};
  return static_cast<int32_t>(days_from_civil({*year, *month, *day}));
}

std::optional<int64_t> parse_time(std::string_view text) {
  const auto hour = take_digits(text, 2);
  const auto minute = take(text, ':') ? take_digits(text, 2) : std::nullopt;
  const auto second = take(text, ':') ? take_digits(text, 2) : 0;
  if (!hour || !minute || !second || *minute > 59 || *second > 59) return {};
  int64_t micros = ((*hour * 60 + *minute) * 60 + *second) * kMicrosPerSecond;
  if (take(text, '.')) {
    for (int64_t unit = kMicrosPerSecond / 10; !text.empty() && is_digit(text[0]); unit /= 10) {
      micros += *take_digits(text, 1) * unit;
    }
  }
  if (!text.empty() || micros > kMicrosPerDay) return {};
  return micros;
}

std::optional<int64_t> parse_timestamp(std::string_view text) {
  const auto days = parse_date(text.substr(0, 10));
  if (!days) return {};
  text.remove_prefix(10);
  if (text.empty()) return *days * kMicrosPerDay;
  if (!take(text, ' ') && !take(text, 'T')) return {};
  const size_t zone_start = std::min(text.find_first_of("Z+-"), text.size());
  const auto time = parse_time(text.substr(0, zone_start));
  text.remove_prefix(zone_start);
  int64_t offset_minutes = 0;
  if (!take(text, 'Z') && !text.empty()) {
    const int sign = text[0] == '-' ? -1 : 1;
    text.remove_prefix(1);
    const auto hours = take_digits(text, 2);
    const auto minutes = take(text, ':') || !text.empty() ? take_digits(text, 2) : 0;
    if (!hours || !minutes) return {};
    offset_minutes = int64_t{sign} * (*hours * 60 + *minutes);
  }
  if (!time || !text.empty()) return {};
  return *days * kMicrosPerDay + *time - offset_minutes * 60 * kMicrosPerSecond;
}

std::string value_text(const Value& value, const Type& type) {
  if (const auto* number = std::get_if<Int128>(&value)) return number_text(*number, type);
  if (const auto* real = std::get_if<double>(&value)) {
    if (std::isnan(*real)) return "NaN";
    if (std::isinf(*real)) return *real > 0 ? "Infinity" : "-Infinity";
    return type.id() == TypeId::Float ? fmt::format("{}", static_cast<float>(*real)) : fmt::format("{}", *real);
  }
  if (const auto* interval = std::get_if<Interval>(&value)) {
    return fmt::format("{:+} months {:+} days {:+} microseconds", interval->months, interval->days, interval->micros);
  }
  if (const auto* text = std::get_if<std::string>(&value)) {
    if (type.id() != TypeId::Blob) return *text;
    std::string hex;
    for (char c : *text) hex += fmt::format("{:02x}", static_cast<unsigned char>(c));
    return hex;
  }
  return "NULL";
}

}  // namespace dalang
