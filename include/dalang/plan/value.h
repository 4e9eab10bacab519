// Constants, and the arithmetic on their representations that every platform needs.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "dalang/plan/type.h"

namespace DALANG_API dalang {

__extension__ using Int128 = __int128;
__extension__ using UInt128 = unsigned __int128;

struct Interval {
  int32_t months = 0;
  int32_t days = 0;
  int64_t micros = 0;
  bool operator==(const Interval&) const = default;
};

/// A scalar, read with its type. Booleans, integers, unscaled decimals, days since 1970 and microseconds are
/// Int128. Text, blobs, UUIDs, JSON and enum labels are strings. NULL is the monostate.
using Value = std::variant<std::monostate, Int128, double, std::string, Interval>;

inline bool is_null(const Value& value) { return value.index() == 0; }

constexpr int64_t kMicrosPerSecond = 1'000'000;
constexpr int64_t kMicrosPerDay = 86'400 * kMicrosPerSecond;
/// Infinite dates and timestamps are these numbers and their negations.
constexpr int32_t kInfiniteDate = std::numeric_limits<int32_t>::max();
constexpr int64_t kInfiniteTimestamp = std::numeric_limits<int64_t>::max();

/// 10^exponent, for exponents from 0 to 38.
Int128 power_of_ten(int exponent);

struct IntegerRange {
  Int128 min;
  Int128 max;
  bool contains(Int128 value) const { return value >= min && value <= max; }
};
/// The (unscaled) values of an integer or decimal type.
IntegerRange range_of(const Type& type);

/// Changes the scale of a decimal, rounding ties away from zero. Nothing on overflow.
std::optional<Int128> rescale(Int128 unscaled, int from_scale, int to_scale);
/// Converts as DuckDB's cast does, bit for bit.
double decimal_to_double(Int128 unscaled, int scale);
std::string decimal_text(Int128 unscaled, int scale);
/// Reads `[+-]digits[.digits]`. Nothing if the text is anything else, or has no exact form at that scale.
std::optional<Int128> parse_decimal(std::string_view text, int scale);

/// A day of the proleptic Gregorian calendar. The year before 1 is 0.
struct CivilDate {
  int64_t year;
  int month;
  int day;
};
CivilDate civil_from_days(int64_t days);
int64_t days_from_civil(CivilDate date);
int days_in_month(int64_t year, int month);
/// Division that rounds towards minus infinity, as taking the day of an instant needs.
constexpr int64_t floor_divide(int64_t a, int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }

/// Reads `YYYY-MM-DD` as days since 1970.
std::optional<int32_t> parse_date(std::string_view text);
/// Reads `HH:MM[:SS[.ffffff]]` as microseconds since midnight.
std::optional<int64_t> parse_time(std::string_view text);
/// Reads an ISO 8601 date with an optional time and offset, as microseconds since 1970 in UTC.
std::optional<int64_t> parse_timestamp(std::string_view text);

/// The value in ISO and SQL spelling, without quotes. A date before year 1 ends in " BC".
std::string value_text(const Value& value, const Type& type);

}  // namespace DALANG_API dalang
