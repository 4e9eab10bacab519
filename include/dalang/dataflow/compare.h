// Hashing and comparing elements by value, as DuckDB does: NaN equals itself and is the greatest number, -0.0 equals
// 0.0, strings go by unsigned bytes, and nullopt equals itself and sorts last. A user's operators are never called.
// An element with views hashes and compares like its owned form.
#pragma once

#include <bit>
#include <cstring>

#include "dalang/dataflow/element_traits.h"

namespace DALANG_API dalang {
namespace detail {

// Odd numbers with no pattern: the fractions of the golden ratio and of the square roots of 3, 5 and 7.
constexpr uint64_t kHashMultiplier = 0x9e3779b97f4a7c15;
constexpr uint64_t kHashSeed = 0xbb67ae8584caa73b;
constexpr uint64_t kHashTextMask = 0x3c6ef372fe94f82b;
constexpr uint64_t kHashFinisher = 0xa54ff53a5f1d36f1;

/// Both halves of the full product, folded into one.
[[gnu::always_inline]] inline uint64_t fold_multiply(uint64_t a, uint64_t b) {
  __extension__ const auto product = static_cast<unsigned __int128>(a) * b;
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

template <class Word>
[[gnu::always_inline]] inline uint64_t load_word(const char* bytes) {
  Word word;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

/// Two words that tell apart all strings of one length, from 1 to kLongest bytes.
struct ShortText {
  static constexpr size_t kLongest = 16;
  static bool fits(size_t size) { return size - 1 < kLongest; }

  /// The lengths of words are too random for a branch. So it makes the overlapping loads for 4 bytes and more and
  /// those for fewer, and points the former at zeros when they would pass the end.
  [[gnu::always_inline]] ShortText(const char* bytes, size_t size) {
    static constexpr char kZeros[4] = {};
    const uintptr_t is_wide = -static_cast<uintptr_t>(size >= 4);
    const auto zeros = reinterpret_cast<uintptr_t>(kZeros);
    const auto* head = reinterpret_cast<const char*>(zeros ^ ((zeros ^ reinterpret_cast<uintptr_t>(bytes)) & is_wide));
    const char* tail = head + ((size - 4) & is_wide);
    const size_t step = size / 8 * 4;
    const uint64_t narrow = load_word<uint8_t>(bytes) | load_word<uint8_t>(bytes + size / 2) << 8 |
                            load_word<uint8_t>(bytes + size - 1) << 16;
    low = load_word<uint32_t>(head) << 32 | load_word<uint32_t>(head + step) | (narrow & ~is_wide);
    high = load_word<uint32_t>(tail) << 32 | load_word<uint32_t>(tail - step);
  }

  uint64_t low;
  uint64_t high;
};

/// For the sizes that ShortText does not take.
uint64_t absorb_long_text(uint64_t state, const char* bytes, size_t size) noexcept;

[[gnu::always_inline]] inline uint64_t absorb_text(uint64_t state, const char* bytes, size_t size) {
  state += size * kHashMultiplier;
  if (!ShortText::fits(size)) [[unlikely]] {
    return absorb_long_text(state, bytes, size);
  }
  const ShortText text(bytes, size);
  return fold_multiply(text.low ^ kHashTextMask, text.high ^ state);
}

[[gnu::always_inline]] inline bool equal_text(const char* a, const char* b, size_t size) {
  if (!ShortText::fits(size)) [[unlikely]] {
    return size == 0 || std::memcmp(a, b, size) == 0;
  }
  const ShortText left(a, size);
  const ShortText right(b, size);
  return ((left.low ^ right.low) | (left.high ^ right.high)) == 0;
}

/// A number, an enum or a time as a built-in number.
template <class T>
constexpr auto number_of(T value) {
  if constexpr (std::is_enum_v<T>) {
    return static_cast<std::underlying_type_t<T>>(value);
  } else if constexpr (kForm<T> == Form::Time) {
    return value.time_since_epoch().count();
  } else {
    return value;
  }
}

/// The same bits for all numbers that are equal.
template <class T>
uint64_t canonical_bits(T number) {
  if constexpr (std::is_floating_point_v<T>) {
    constexpr uint64_t kInfinity = 0x7ff0000000000000;
    const auto bits = std::bit_cast<uint64_t>(static_cast<double>(number));
    const uint64_t magnitude = bits << 1 >> 1;
    return magnitude > kInfinity ? kInfinity + 1 : magnitude == 0 ? 0 : bits;
  } else {
    return static_cast<uint64_t>(number);
  }
}

template <class T>
concept NumberLike = kForm<T> == Form::Number || kForm<T> == Form::Time;

/// Mixes a value into the state of a hash.
template <class T>
[[gnu::always_inline]] inline uint64_t absorb(uint64_t state, const T& value) {
  if constexpr (NumberLike<T>) {
    return fold_multiply(state ^ canonical_bits(detail::number_of(value)), kHashMultiplier);
  } else if constexpr (kForm<T> == Form::Text) {
    return absorb_text(state, value.data(), value.size());
  } else if constexpr (kForm<T> == Form::Optional) {
    return value ? detail::absorb(state + kHashFinisher, *value) : fold_multiply(state, kHashTextMask);
  } else if constexpr (HasItems<T>) {
    if constexpr (kForm<T> == Form::Vector) state = detail::absorb(state, value.size());
    for (const auto& item : value) state = detail::absorb<typename T::value_type>(state, item);
    return state;
  } else {
    return [&]<size_t... I>(std::index_sequence<I...>) {
      ((state = detail::absorb(state, detail::member_at<I>(value))), ...);
      return state;
    }(member_indices<T>());
  }
}

/// All 64 bits are mixed, and every process gets the same.
template <class T>
[[gnu::always_inline]] inline uint64_t hash_value(const T& value) {
  return fold_multiply(detail::absorb(kHashSeed, value), kHashFinisher);
}

template <class A, class B>
[[gnu::always_inline]] inline bool equal_values(const A& a, const B& b) {
  static_assert(kForm<A> == kForm<B>, "dalang: these keys have different types");
  if constexpr (std::is_floating_point_v<A>) {
    return canonical_bits(a) == canonical_bits(b);
  } else if constexpr (NumberLike<A>) {
    return detail::number_of(a) == detail::number_of(b);
  } else if constexpr (kForm<A> == Form::Text) {
    return a.size() == b.size() && equal_text(a.data(), b.data(), a.size());
  } else if constexpr (kForm<A> == Form::Optional) {
    return a && b ? detail::equal_values(*a, *b) : !a && !b;
  } else if constexpr (HasItems<A>) {
    if (a.size() != b.size()) return false;
    for (size_t i = 0; i < a.size(); ++i) {
      if (!detail::equal_values<typename A::value_type, typename B::value_type>(a[i], b[i])) return false;
    }
    return true;
  } else {
    return [&]<size_t... I>(std::index_sequence<I...>) {
      return (detail::equal_values(detail::member_at<I>(a), detail::member_at<I>(b)) && ...);
    }(member_indices<A>());
  }
}

template <class A, class B>
inline bool less_number(A a, B b) {
  if constexpr (std::is_floating_point_v<A>) {
    return !(a >= b) && !__builtin_isnan(a);
  } else {
    return detail::number_of(a) < detail::number_of(b);
  }
}

/// Negative if `a` comes first, positive if `b` does, and 0 if they are equal.
template <class A, class B>
inline int compare_values(const A& a, const B& b) {
  static_assert(kForm<A> == kForm<B>, "dalang: these keys have different types");
  if constexpr (NumberLike<A>) {
    return detail::less_number(a, b) ? -1 : static_cast<int>(detail::less_number(b, a));
  } else if constexpr (kForm<A> == Form::Text) {
    return std::string_view(a).compare(b);
  } else if constexpr (kForm<A> == Form::Optional) {
    return a && b ? detail::compare_values(*a, *b) : static_cast<int>(!a) - static_cast<int>(!b);
  } else if constexpr (HasItems<A>) {
    for (size_t i = 0; i < a.size() && i < b.size(); ++i) {
      const int order = detail::compare_values<typename A::value_type, typename B::value_type>(a[i], b[i]);
      if (order != 0) return order;
    }
    return detail::compare_values(a.size(), b.size());
  } else {
    return [&]<size_t... I>(std::index_sequence<I...>) {
      int order = 0;
      static_cast<void>(
          (((order = detail::compare_values(detail::member_at<I>(a), detail::member_at<I>(b))) == 0) && ...));
      return order;
    }(member_indices<A>());
  }
}

template <class A, class B>
inline bool less_values(const A& a, const B& b) {
  if constexpr (NumberLike<A>) {
    return detail::less_number(a, b);
  } else {
    return detail::compare_values(a, b) < 0;
  }
}

}  // namespace detail
}  // namespace DALANG_API dalang
