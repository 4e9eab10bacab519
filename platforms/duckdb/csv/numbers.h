// Numbers as people write them: 1,234.5 and 1 234,5, (12.50), 12.50- and $12.50.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "dalang/plan/value.h"

namespace dalang::duck {

inline bool is_ascii_digit(char c) { return static_cast<unsigned char>(c - '0') < 10; }

/// The usual case, which is read quickly: a minus or none, at most 18 digits, a mark or none, and no leading zero.
struct PlainNumber {
  static constexpr int kMostDigits = 18;
  /// A double holds any number of so many digits.
  static constexpr int kExactDigits = 15;
  static constexpr auto kPowers = [] {
    std::array<int64_t, kMostDigits + 1> powers{1};
    for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
    return powers;
  }();

  int64_t unscaled = 0;
  int digits = 0;
  int scale = 0;

  bool read(std::string_view text, char mark) {
    const char* end = text.data() + text.size();
    const bool negative = text.starts_with('-');
    const char* first = text.data() + (negative ? 1 : 0);
    const char* at = first;
    uint64_t value = 0;
    for (; at != end && is_ascii_digit(*at); ++at) value = value * 10 + (*at - '0');
    digits = static_cast<int>(at - first);
    scale = 0;
    if (digits == 0 || (digits > 1 && *first == '0')) return false;
    if (at != end) {
      if (*at != mark || mark == '\0') return false;
      first = ++at;
      for (; at != end && is_ascii_digit(*at); ++at) value = value * 10 + (*at - '0');
      scale = static_cast<int>(at - first);
      digits += scale;
      if (at != end || scale == 0) return false;
    }
    unscaled = static_cast<int64_t>(negative ? 0 - value : value);
    return digits <= kMostDigits && (value != 0 || !negative);
  }

  /// Correctly rounded up to kExactDigits.
  double real() const { return static_cast<double>(unscaled) / static_cast<double>(kPowers[scale]); }
};

/// Whether a number without an exponent has digits that matter and that a double would lose. The last of the 17 digits
/// that programs print of a double do not matter.
constexpr bool is_too_precise(int whole_digits, int scale) {
  const int digits = whole_digits + scale;
  return (whole_digits >= 13 && digits > PlainNumber::kExactDigits) || (digits > 17 && scale <= 9);
}

struct WrittenNumber {
  std::string digits;  ///< Without any marks. Empty for NaN and infinity.
  int scale = 0;       ///< How many of them follow the decimal mark.
  std::optional<int> exponent;
  bool negative = false;
  bool is_nan = false;
  bool has_mark = false;
  bool is_grouped = false;
  bool is_accounting = false;  ///< Negative by brackets, or by a minus at its end.
  bool is_code = false;        ///< It has a leading zero or the plus of a telephone number, or is like 12E3.
  std::string_view currency;
  std::string_view unit;  ///< Any other short word after it, or `%`.

  int whole_digits() const { return static_cast<int>(digits.size()) - scale; }
  /// Nothing if it is out of range.
  std::optional<double> real() const;
  /// Nothing unless it has an exact form of 38 digits at that scale.
  std::optional<Int128> exact(int wanted_scale) const;
};

/// `mark` is the decimal one. Unless `thousands` is set, any usual mark may part them. `text` has no padding.
std::optional<WrittenNumber> read_number(std::string_view text, char mark,
                                         const std::optional<std::string>& thousands = std::nullopt);

}  // namespace dalang::duck
