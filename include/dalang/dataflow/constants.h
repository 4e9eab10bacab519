// C++ values as constants in SQL, for dalang/expression.h.
#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dalang/export.h"

namespace DALANG_API dalang {
namespace detail {

template <class T>
concept Textual = std::convertible_to<const T&, std::string_view> && !std::same_as<T, std::nullptr_t>;

/// Not a character, since `'a'` would be 97.
template <class T>
concept WholeNumber =
    std::integral<T> && sizeof(T) <= sizeof(int64_t) && !std::same_as<T, bool> && !std::same_as<T, char> &&
    !std::same_as<T, wchar_t> && !std::same_as<T, char8_t> && !std::same_as<T, char16_t> && !std::same_as<T, char32_t>;

template <class T>
struct IsPlainValue
    : std::bool_constant<WholeNumber<T> || Textual<T> || std::same_as<T, bool> || std::same_as<T, float> ||
                         std::same_as<T, double> || std::same_as<T, std::nullptr_t> ||
                         std::same_as<T, std::nullopt_t> || std::same_as<T, std::chrono::year_month_day>> {};
template <class T>
struct IsPlainValue<std::optional<T>> : IsPlainValue<T> {};
template <class T>
struct IsPlainValue<std::vector<T>> : IsPlainValue<T> {};
template <class Duration>
struct IsPlainValue<std::chrono::sys_time<Duration>> : std::is_convertible<Duration, std::chrono::nanoseconds> {};
template <class Rep, class Period>
struct IsPlainValue<std::chrono::duration<Rep, Period>>
    : std::is_convertible<std::chrono::duration<Rep, Period>, std::chrono::microseconds> {};

struct Constant {
  std::string sql;
  std::string type;    ///< Empty for a NULL that has none.
  bool typed = false;  ///< Whether `sql` alone has that type.
};

/// These throw UsageError for text that is not UTF-8, and for a day that the calendar lacks.
std::string quoted_name(std::string_view name);
Constant text_constant(std::string_view text);
Constant integer_constant(std::string digits, size_t bytes, bool is_signed);
Constant floating_constant(double number, bool single);
Constant date_constant(std::chrono::year_month_day day);
Constant timestamp_constant(std::chrono::microseconds since_1970, std::chrono::nanoseconds rest);
Constant interval_constant(int64_t months, int64_t days, int64_t microseconds);
Constant list_constant(const std::vector<Constant>& items, const std::string& item_type);

template <class T>
Constant constant(const T& value);

template <class T>
std::string constant_type() {
  using std::same_as;
  if constexpr (Textual<T>) {
    return "VARCHAR";
  } else if constexpr (same_as<T, std::chrono::year_month_day>) {
    return "DATE";
  } else {
    return constant(T{}).type;
  }
}

template <class Duration>
Constant time_constant(std::chrono::sys_time<Duration> time) {
  if constexpr (std::same_as<Duration, std::chrono::days>) {
    return date_constant(time);
  } else {
    const auto micros = std::chrono::floor<std::chrono::microseconds>(time);
    return timestamp_constant(micros.time_since_epoch(), time - micros);
  }
}

/// Days, months and years are the calendar's.
template <class Rep, class Period>
Constant time_constant(std::chrono::duration<Rep, Period> duration) {
  namespace chrono = std::chrono;
  if constexpr (std::is_convertible_v<decltype(duration), chrono::months>) {
    return interval_constant(chrono::months(duration).count(), 0, 0);
  } else if constexpr (std::is_convertible_v<decltype(duration), chrono::days>) {
    return interval_constant(0, chrono::days(duration).count(), 0);
  } else {
    return interval_constant(0, 0, chrono::microseconds(duration).count());
  }
}

template <class T>
Constant constant(const T& value) {
  if constexpr (std::same_as<T, std::nullptr_t> || std::same_as<T, std::nullopt_t>) {
    return {"NULL", "", true};
  } else if constexpr (std::same_as<T, bool>) {
    return {value ? "TRUE" : "FALSE", "BOOLEAN", true};
  } else if constexpr (std::integral<T>) {
    return integer_constant(std::to_string(value), sizeof(T), std::is_signed_v<T>);
  } else if constexpr (std::floating_point<T>) {
    return floating_constant(static_cast<double>(value), std::same_as<T, float>);
  } else if constexpr (Textual<T>) {
    return text_constant(value);
  } else if constexpr (std::same_as<T, std::chrono::year_month_day>) {
    return date_constant(value);
  } else if constexpr (requires { value.has_value(); }) {
    return value ? constant(*value) : Constant{"NULL", constant_type<typename T::value_type>(), false};
  } else if constexpr (requires { value.begin(); }) {
    std::vector<Constant> items;
    for (const typename T::value_type& item : value) items.push_back(constant(item));
    return list_constant(items, constant_type<typename T::value_type>());
  } else {
    return time_constant(value);
  }
}

}  // namespace detail

/// What can stand in an expression: a boolean, a number, a string, nullptr for NULL, a date, a time point of the
/// system clock, a duration, or a std::optional or std::vector of these.
template <class T>
concept PlainValue = detail::IsPlainValue<T>::value;

}  // namespace DALANG_API dalang
