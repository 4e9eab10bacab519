// What the values of one column of one file have shown of its type and its spelling.
#pragma once

#include "dates.h"
#include "numbers.h"
#include "options.h"

namespace dalang::duck {

/// How often something was seen, and where first.
struct Sighting {
  int64_t count = 0;
  int64_t line = 0;
  std::string text;

  void note(std::string_view seen, int64_t at) {
    if (count++ > 0) return;
    line = at;
    text = seen.substr(0, kMostBytes);
  }
  explicit operator bool() const { return count > 0; }

  static constexpr size_t kMostBytes = 80;
};

constexpr std::array<char, 2> kDecimalMarks = {'.', ','};

/// The column's numbers, if they are read with one of kDecimalMarks.
struct NumberEvidence {
  Sighting only;  ///< Those that the other mark cannot read.
  int whole_digits = 0;
  int scale = 0;
  bool has_fractions = false;
  bool is_inexact = false;  ///< It has an exponent, NaN or infinity.
  bool is_too_precise = false;
  bool exceeds_64_bits = false;
  bool is_grouped = false;
  double sum = 0;
};

struct ColumnEvidence {
  int64_t empties = 0;
  Sighting missing;  ///< Words such as `n/a`.
  // Each other value is one of these.
  Sighting text;
  Sighting codes;  ///< As 007.
  Sighting booleans;
  Sighting numbers;
  Sighting dates;  ///< With a time or without.
  Sighting times;

  std::array<NumberEvidence, kDecimalMarks.size()> by_mark;
  Sighting two_way_numbers;       ///< As 1,234.
  bool has_two_way_zero = false;  ///< Whether one of them ends with a zero.
  Sighting accounting;
  Sighting priced;
  Sighting other_currency;
  std::string currency;
  /// Numbers that may as well be something else, as `Nan` and 192.168.100.200.
  int64_t doubtful_numbers = 0;
  Sighting measured;  ///< Text that is a number and `unit`.
  std::string unit;

  std::array<Sighting, kDateOrders> against_order;
  Sighting ordered_dates;  ///< Those whose parts are all digits, unless a long year is first.
  Sighting two_way_dates;
  Sighting short_years;
  Sighting zoned;
  Sighting finer;
  int64_t with_time = 0;
  Sighting terse_times;

  /// `value` has no padding, and is not empty.
  void add(std::string_view value, int64_t line, const CsvOptions& options);
  int64_t typed() const { return booleans.count + numbers.count + dates.count + times.count; }
  bool has_values() const { return typed() > 0 || text || codes; }
};

/// In the options' formats, or else in any usual spelling.
std::optional<WrittenMoment> read_moment(std::string_view text, const CsvOptions& options);

}  // namespace dalang::duck
