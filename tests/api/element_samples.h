// Element types of every form, with seeded values for them.
#pragma once

#include <cmath>
#include <limits>
#include <random>
#include <sstream>

#include "dalang/dataflow/element_traits.h"

namespace dalang::test {

using Day = std::chrono::sys_days;
using Instant = std::chrono::sys_time<std::chrono::microseconds>;

enum class Colour : uint8_t { Red, Green, Blue };

struct Scalars {
  bool flag;
  int8_t i8;
  int16_t i16;
  int32_t i32;
  int64_t i64;
  uint8_t u8;
  uint16_t u16;
  uint32_t u32;
  unsigned long long u64;
  char16_t letter;
  float f32;
  double f64;
  Colour colour;
  std::string text;
  Day day;
  Instant instant;
};

/// Its defaults must not survive decoding.
struct Part {
  std::optional<int32_t> size = 7;
  std::vector<std::string> tags = {"default"};
  bool kept = true;
};

struct Containers {
  std::optional<std::string> maybe;
  std::optional<std::optional<int16_t>> maybe_twice;
  std::vector<bool> bits;
  std::vector<std::vector<std::optional<double>>> ragged;
  std::array<float, 3> triple;
  std::pair<Day, std::string> pair;
  std::tuple<bool, Colour, Instant> tuple;
  std::optional<Part> part;
  std::vector<std::optional<Part>> parts;
};

struct Arrays {
  std::array<std::array<bool, 2>, 3> grid;
  std::array<Part, 2> parts;
  std::optional<std::array<std::string, 2>> maybe;
  std::vector<std::array<std::optional<int32_t>, 2>> list;
};

/// Draws from few values, edge cases among them, so that equal elements are common.
class Sampler {
 public:
  explicit Sampler(uint64_t seed) : random_(seed) {}

  template <class T>
  std::vector<T> many(size_t count) {
    std::vector<T> values;
    for (size_t i = 0; i < count; ++i) values.push_back(one<T>());
    return values;
  }

  template <class T>
  T one() {
    using detail::Form;
    using Limits = std::numeric_limits<T>;
    if constexpr (std::is_enum_v<T> || std::is_same_v<T, bool>) {
      return static_cast<T>(below(2));
    } else if constexpr (std::is_integral_v<T>) {
      return pick<T>({0, 1, 2, Limits::min(), Limits::max()});
    } else if constexpr (std::is_floating_point_v<T>) {
      return pick<T>({0.0, -0.0, 1.5, -2.25, Limits::max(), Limits::denorm_min(), Limits::infinity(),
                      -Limits::infinity(), Limits::quiet_NaN(), -Limits::quiet_NaN()});
    } else if constexpr (detail::kForm<T> == Form::Time) {
      return T(typename T::duration(pick<int64_t>({0, -1, 20'000, -800'000, 1'234'567})));
    } else if constexpr (detail::kForm<T> == Form::Text) {
      using namespace std::literals;
      return T(pick({""sv, "a"sv, "ab"sv, "a\0b"sv, "z"sv, "é"sv, "it's, \"so\"\n"sv, "more than sixteen bytes ✓"sv}));
    } else if constexpr (detail::kForm<T> == Form::Optional) {
      return below(3) == 0 ? T() : T(std::in_place, one<typename T::value_type>());
    } else if constexpr (detail::kForm<T> == Form::Vector) {
      return many<typename T::value_type>(below(4));
    } else if constexpr (detail::kForm<T> == Form::Array) {
      T items;
      for (auto& item : items) item = one<typename T::value_type>();
      return items;
    } else {
      return [&]<size_t... I>(std::index_sequence<I...>) {
        return T{one<typename detail::MemberType<I, T>::type>()...};
      }(detail::member_indices<T>());
    }
  }

 private:
  size_t below(size_t bound) { return random_() % bound; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  std::mt19937_64 random_;
};

/// Text that differs whenever the values do, even as 0.0 and -0.0. All NaNs are one.
template <class T>
std::string spelled(const T& value) {
  using detail::Form;
  if constexpr (std::is_floating_point_v<T>) {
    std::ostringstream text;
    text << std::hexfloat << value;
    return std::isnan(value) ? "nan" : text.str();
  } else if constexpr (detail::kForm<T> == Form::Number) {
    return std::to_string(static_cast<int64_t>(value));
  } else if constexpr (detail::kForm<T> == Form::Time) {
    return std::to_string(value.time_since_epoch().count());
  } else if constexpr (detail::kForm<T> == Form::Text) {
    return "'" + std::string(value) + "'";
  } else if constexpr (detail::kForm<T> == Form::Optional) {
    return value ? "?" + spelled(*value) : "null";
  } else if constexpr (detail::HasItems<T>) {
    std::string text = "[";
    for (const auto& item : value) text += spelled<typename T::value_type>(item) + " ";
    return text + "]";
  } else {
    return [&]<size_t... I>(std::index_sequence<I...>) {
      return "{" + ((spelled(detail::member_at<I>(value)) + " ") + ...) + "}";
    }(detail::member_indices<T>());
  }
}

/// The first difference between two ranges of elements, or nothing.
template <class A, class B>
std::string first_difference(const A& actual, const B& expected) {
  if (actual.size() != expected.size()) return std::to_string(actual.size()) + " elements";
  for (size_t i = 0; i < actual.size(); ++i) {
    const std::string got = spelled<typename A::value_type>(actual[i]);
    const std::string wanted = spelled<typename B::value_type>(expected[i]);
    if (got != wanted) return "element " + std::to_string(i) + " is\n" + got + "\nand not\n" + wanted;
  }
  return "";
}

}  // namespace dalang::test
