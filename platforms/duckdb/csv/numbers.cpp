#include "numbers.h"

#include <charconv>
#include <cmath>

#include "cells.h"
#include "dalang/text.h"

namespace dalang::duck {
namespace {

constexpr auto kCurrencies = std::to_array<std::string_view>(
    {"$", "€", "£", "¥", "₹", "₩", "₽", "₺", "R$", "US$", "USD", "EUR", "GBP", "CHF", "JPY", "CAD", "AUD"});
constexpr auto kMinusSigns = std::to_array<std::string_view>({"-", "\u2212"});
constexpr auto kGroupMarks =
    std::to_array<std::string_view>({",", ".", "'", " ", "\u00A0", "\u202F", "\u2009", "\u2019"});
constexpr size_t kMostUnitBytes = 5;
constexpr size_t kMostExponentDigits = 3;
constexpr int kTelephoneDigits = 7;

/// Takes the first of `words` that `text` starts with. Empty if there is none.
template <class Words>
std::string_view take_any(std::string_view& text, const Words& words) {
  for (const std::string_view word : words) {
    if (word.empty() || !text.starts_with(word)) continue;
    text.remove_prefix(word.size());
    return word;
  }
  return {};
}

bool take(std::string_view& text, char c) { return !take_any(text, std::array{std::string_view(&c, 1)}).empty(); }

bool starts_with_digit(std::string_view text) { return !text.empty() && is_ascii_digit(text[0]); }

size_t take_digits(std::string_view& text, std::string& digits) {
  const size_t count = std::ranges::find_if_not(text, is_ascii_digit) - text.begin();
  digits += text.substr(0, count);
  text.remove_prefix(count);
  return count;
}

/// Groups have three digits. In India, those before the last have two.
bool take_whole_part(std::string_view& text, char mark, const std::optional<std::string>& thousands,
                     WrittenNumber& number) {
  const size_t first = take_digits(text, number.digits);
  std::string_view used;
  size_t inner = 0;
  size_t last = 0;
  while (!text.empty() && text[0] != mark) {
    std::string_view rest = text;
    const std::string_view found =
        thousands ? take_any(rest, std::array<std::string_view, 1>{*thousands}) : take_any(rest, kGroupMarks);
    if (found.empty() || !starts_with_digit(rest)) break;
    if ((!used.empty() && found != used) || (inner != 0 && last != inner)) return false;
    used = found;
    inner = last;
    last = take_digits(rest, number.digits);
    text = rest;
  }
  number.is_grouped = !used.empty();
  if (!number.is_grouped) return true;
  const bool is_indian = inner == 2 && used == "," && first <= 2;
  return first >= 1 && first <= 3 && number.digits[0] != '0' && last == 3 && (inner == 0 || inner == 3 || is_indian);
}

void take_exponent(std::string_view& text, WrittenNumber& number) {
  std::string_view rest = text;
  if (number.is_grouped || !(take(rest, 'e') || take(rest, 'E'))) return;
  const bool negative = take(rest, '-');
  if (!negative) take(rest, '+');
  std::string digits;
  if (const size_t count = take_digits(rest, digits); count == 0 || count > kMostExponentDigits) return;
  number.exponent = std::stoi(digits) * (negative ? -1 : 1);
  text = rest;
}

bool take_suffix(std::string_view text, bool has_sign, WrittenNumber& number) {
  const auto take_minus = [&] {
    if (has_sign || number.negative || take_any(text, kMinusSigns).empty()) return;
    number.negative = number.is_accounting = true;
  };
  take_minus();
  text = without_padding(text);
  if (!text.empty() && number.currency.empty()) number.currency = take_any(text, kCurrencies);
  take_minus();
  number.unit = text;
  const auto fits_unit = [](char c) { return c == '%' || c == '/' || is_letter(c); };
  return text.size() <= kMostUnitBytes && std::ranges::all_of(text, fits_unit);
}

}  // namespace

std::optional<double> WrittenNumber::real() const {
  double value = is_nan ? NAN : INFINITY;
  if (!digits.empty()) {
    const std::string text = digits + 'e' + std::to_string(exponent.value_or(0) - scale);
    if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc()) return std::nullopt;
  }
  return negative ? -value : value;
}

std::optional<Int128> WrittenNumber::exact(int wanted_scale) const {
  if (digits.empty()) return std::nullopt;
  std::string_view kept = digits;
  kept.remove_prefix(std::min(kept.find_first_not_of('0'), kept.size()));
  if (kept.empty()) return 0;
  int64_t zeros = int64_t{wanted_scale} - scale + exponent.value_or(0);
  for (; zeros < 0 && kept.ends_with('0'); ++zeros) kept.remove_suffix(1);
  if (zeros < 0 || std::ssize(kept) + zeros > Type::kMaxDecimalWidth) return std::nullopt;
  Int128 value = 0;
  for (const char digit : kept) value = value * 10 + (digit - '0');
  return value * power_of_ten(static_cast<int>(zeros)) * (negative ? -1 : 1);
}

std::optional<WrittenNumber> read_number(std::string_view text, char mark,
                                         const std::optional<std::string>& thousands) {
  WrittenNumber number;
  bool has_plus = false;
  const auto take_prefix = [&] {
    if (starts_with_digit(text) || number.negative || has_plus) return;
    if (text.starts_with('(') && text.ends_with(')')) {
      number.negative = number.is_accounting = true;
      text = without_padding(text.substr(1, text.size() - 2));
    } else {
      has_plus = take(text, '+');
      number.negative = !has_plus && !take_any(text, kMinusSigns).empty();
    }
  };
  take_prefix();
  if (!starts_with_digit(text)) {
    number.is_nan = equals_ignoring_case(text, "nan");
    if (number.is_nan || equals_ignoring_case(text, "inf") || equals_ignoring_case(text, "infinity")) return number;
    number.currency = take_any(text, kCurrencies);
    // `EUR12` is as likely a code.
    const bool is_word = !number.currency.empty() && number.currency.back() >= 'A' && number.currency.back() <= 'Z';
    if (is_word && without_padding(text).size() == text.size()) return std::nullopt;
    if (!number.currency.empty()) text = without_padding(text);
    take_prefix();
  }

  if (!take_whole_part(text, mark, thousands, number)) return std::nullopt;
  const bool has_leading_zero = number.digits.size() > 1 && number.digits[0] == '0';
  number.has_mark = take(text, mark);
  if (number.has_mark) number.scale = static_cast<int>(take_digits(text, number.digits));
  // Only a point may stand at either end.
  const bool is_bare = number.has_mark && (number.scale == 0 || number.whole_digits() == 0);
  if (number.digits.empty() || (is_bare && mark != '.')) return std::nullopt;
  // Programs write 12E+3 or 1.2E4.
  const bool may_be_part_number = !number.has_mark && text.starts_with('E') && starts_with_digit(text.substr(1));
  take_exponent(text, number);
  if (!take_suffix(text, has_plus, number)) return std::nullopt;
  number.is_code = has_leading_zero || may_be_part_number ||
                   (has_plus && !number.has_mark && number.whole_digits() >= kTelephoneDigits);
  return number;
}

}  // namespace dalang::duck
