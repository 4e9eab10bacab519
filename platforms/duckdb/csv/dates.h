// Dates and times as people write them: 2024-01-31, 31.01.2024, 1/31/24 3:05 PM and 31 Jan 2024.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace dalang::duck {

/// Which part of a date such as 01/02/03 comes first.
enum DateOrder : uint8_t { kDayFirst, kMonthFirst, kYearFirst };
constexpr size_t kDateOrders = 3;

struct WrittenMoment {
  /// The days since 1970 in each order that gives a date. All are the same where the spelling leaves no doubt.
  std::array<std::optional<int32_t>, kDateOrders> days;
  std::optional<int64_t> time;    ///< In microseconds since midnight.
  std::optional<int64_t> offset;  ///< From UTC, in microseconds.
  char separator = '\0';          ///< Between the parts, if their order is open.
  bool is_iso = true;
  bool has_short_year = false;
  bool is_finer = false;  ///< Than microseconds.
  bool is_terse = false;  ///< As 3:45, which may be a score or a duration.

  bool has_date() const { return days[kDayFirst] || days[kMonthFirst] || days[kYearFirst]; }
  /// Without an order, nothing unless only one date can be meant.
  std::optional<int32_t> day(std::optional<DateOrder> order) const;
};

/// A date, a time, or both. `text` has no padding.
std::optional<WrittenMoment> read_moment(std::string_view text);
/// The same in a format as strptime's, which has no unknown specifier.
std::optional<WrittenMoment> read_moment(std::string_view text, std::string_view format);
/// The usual cases, which are read quickly: `YYYY-MM-DD`, and that with `HH:MM:SS[.ffffff]`.
bool read_iso_date(std::string_view text, int64_t& days);
bool read_iso_timestamp(std::string_view text, int64_t& micros);

std::optional<std::string> unknown_date_specifier(std::string_view format);
/// Nothing if the format has no day and month in digits.
std::optional<DateOrder> date_order_of(std::string_view format);
/// The format of the date in `moment`, if it is in that order.
std::string date_format_of(const WrittenMoment& moment, DateOrder order);

}  // namespace dalang::duck
