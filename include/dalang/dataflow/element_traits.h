// Which C++ types can be the elements of a dataset, and how generic code takes them apart.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <boost/pfr/core.hpp>

#include "dalang/export.h"

namespace DALANG_API dalang {
namespace detail {

enum class Form : uint8_t { None, Number, Time, Text, Optional, Vector, Array, Pair, Tuple, Struct };

template <size_t>
struct AnyMember {
  template <class U>
  operator U() const;  // NOLINT(google-explicit-constructor)
};

template <class T>
struct AnyBaseOf {
  template <class U>
    requires(std::is_base_of_v<U, T> && !std::is_same_v<U, T>)
  operator U() const;  // NOLINT(google-explicit-constructor)
};

/// Braces let PFR count each item of a C array as a member. Parentheses do not.
template <class T, size_t... I>
consteval bool has_exactly(std::index_sequence<I...> /*members*/) {
  return sizeof...(I) == 1 || std::is_constructible_v<T, AnyMember<I>...>;
}

constexpr size_t kMostMembers = 200;  ///< PFR's limit.

/// The order matters: PFR stops the compiler on a type that the earlier lines refuse. Being assignable rules out
/// members that are const or references. SQL has no struct without members.
template <class T>
concept PlainStruct = std::is_class_v<T> && requires { sizeof(T); } && std::is_aggregate_v<T> && !std::is_empty_v<T> &&
                      requires { T{}; } && std::is_copy_constructible_v<T> && std::is_copy_assignable_v<T> &&
                      !requires { T{AnyBaseOf<T>{}}; } && !requires { std::tuple_size<T>::value; } &&
                      (boost::pfr::tuple_size_v<T> <= kMostMembers) &&
                      has_exactly<T>(std::make_index_sequence<boost::pfr::tuple_size_v<T>>{});

template <class T>
consteval Form plain_form() {
  using std::is_same_v;
  if constexpr (!is_same_v<T, std::remove_cv_t<T>>) {
    return Form::None;
  } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T> || is_same_v<T, float> || is_same_v<T, double>) {
    return sizeof(T) <= sizeof(int64_t) ? Form::Number : Form::None;
  } else if constexpr (is_same_v<T, std::string> || is_same_v<T, std::string_view>) {
    return Form::Text;
  } else if constexpr (is_same_v<T, std::chrono::sys_days> ||
                       is_same_v<T, std::chrono::sys_time<std::chrono::microseconds>>) {
    return Form::Time;
  } else {
    return PlainStruct<T> ? Form::Struct : Form::None;
  }
}

/// The outermost layer of a type, whatever is inside.
template <class T>
inline constexpr Form kForm = plain_form<T>();
template <class T>
inline constexpr Form kForm<std::optional<T>> = Form::Optional;
template <class T>
inline constexpr Form kForm<std::vector<T>> = Form::Vector;
template <class T, size_t N>
inline constexpr Form kForm<std::array<T, N>> = N > 0 ? Form::Array : Form::None;
template <class A, class B>
inline constexpr Form kForm<std::pair<A, B>> = Form::Pair;
template <class... T>
inline constexpr Form kForm<std::tuple<T...>> = sizeof...(T) > 0 ? Form::Tuple : Form::None;

template <class T>
concept HasItems = kForm<T> == Form::Vector || kForm<T> == Form::Array;
template <class T>
concept HasValueType = kForm<T> == Form::Optional || HasItems<T>;
template <class T>
concept HasMembers = kForm<T> == Form::Pair || kForm<T> == Form::Tuple || kForm<T> == Form::Struct;

template <HasMembers T>
consteval auto member_indices() {
  if constexpr (kForm<T> == Form::Struct) {
    return std::make_index_sequence<boost::pfr::tuple_size_v<T>>{};
  } else {
    return std::make_index_sequence<std::tuple_size_v<T>>{};
  }
}

template <size_t I, HasMembers T>
constexpr const auto& member_at(const T& value) {
  if constexpr (kForm<T> == Form::Struct) {
    return boost::pfr::get<I>(value);
  } else {
    return std::get<I>(value);
  }
}

template <size_t I, class T>
struct MemberType : std::tuple_element<I, T> {};
template <size_t I, class T>
  requires(kForm<T> == Form::Struct)
struct MemberType<I, T> : boost::pfr::tuple_element<I, T> {};

/// `Enclosing` are the structs around T. One that holds a vector of itself has no SQL type.
template <class T, class... Enclosing>
consteval bool is_element() {
  if constexpr ((std::is_same_v<T, Enclosing> || ...)) {
    return false;
  } else if constexpr (HasValueType<T>) {
    return is_element<typename T::value_type, Enclosing...>();
  } else if constexpr (HasMembers<T>) {
    return []<size_t... I>(std::index_sequence<I...>) {
      return (is_element<typename MemberType<I, T>::type, T, Enclosing...>() && ...);
    }(member_indices<T>());
  } else {
    return kForm<T> != Form::None;
  }
}

template <class T>
consteval bool has_view() {
  if constexpr (HasValueType<T>) {
    return has_view<typename T::value_type>();
  } else if constexpr (HasMembers<T>) {
    return []<size_t... I>(std::index_sequence<I...>) {
      return (has_view<typename MemberType<I, T>::type>() || ...);
    }(member_indices<T>());
  } else {
    return std::is_same_v<T, std::string_view>;
  }
}

template <class T>
struct Owning : std::type_identity<T> {};
template <>
struct Owning<std::string_view> : std::type_identity<std::string> {};
template <class T>
struct Owning<std::optional<T>> : std::type_identity<std::optional<typename Owning<T>::type>> {};
template <class T>
struct Owning<std::vector<T>> : std::type_identity<std::vector<typename Owning<T>::type>> {};
template <class T, size_t N>
struct Owning<std::array<T, N>> : std::type_identity<std::array<typename Owning<T>::type, N>> {};
template <class A, class B>
struct Owning<std::pair<A, B>> : std::type_identity<std::pair<typename Owning<A>::type, typename Owning<B>::type>> {};
template <class... T>
struct Owning<std::tuple<T...>> : std::type_identity<std::tuple<typename Owning<T>::type...>> {};

}  // namespace detail

/// bool, an integer of up to 64 bits, float, double, an enum, std::string, std::string_view, std::chrono::sys_days or
/// sys_time<microseconds>; or a std::optional, vector, array, pair, tuple or plain struct of elements.
template <class T>
concept Element = detail::is_element<T>();

/// Whether a T has a std::string_view in it, and so must not outlive what it was made from.
template <class T>
inline constexpr bool kBorrows = false;
template <Element T>
inline constexpr bool kBorrows<T> = detail::has_view<T>();

/// T with a std::string for each std::string_view. A struct stays as it is.
template <class T>
using Owned = typename detail::Owning<T>::type;

/// An element that can be kept, as Owned<T>. A struct with a view in it cannot.
template <class T>
concept Ownable = Element<T> && !kBorrows<Owned<T>>;

template <class From, Ownable T = std::remove_cvref_t<From>>
Owned<T> to_owned(From&& value) {
  using detail::Form;
  if constexpr (!kBorrows<T>) {
    return std::forward<From>(value);
  } else if constexpr (detail::kForm<T> == Form::Text) {
    return std::string(value);
  } else if constexpr (detail::kForm<T> == Form::Optional) {
    if (!value) return std::nullopt;
    return Owned<T>(std::in_place, dalang::to_owned(*std::forward<From>(value)));
  } else if constexpr (detail::HasItems<T>) {
    Owned<T> items;
    if constexpr (detail::kForm<T> == Form::Vector) items.resize(value.size());
    for (size_t i = 0; i < items.size(); ++i) items[i] = dalang::to_owned(value[i]);
    return items;
  } else {
    return [&]<size_t... I>(std::index_sequence<I...>) {
      // NOLINTNEXTLINE(bugprone-use-after-move): each use takes another member
      return Owned<T>(dalang::to_owned(std::get<I>(std::forward<From>(value)))...);
    }(detail::member_indices<T>());
  }
}

namespace detail {

/// The memory that an element owns, besides its own size.
template <class T>
size_t heap_bytes(const T& value) {
  if constexpr (std::is_trivially_destructible_v<T>) {
    return 0;
  } else if constexpr (kForm<T> == Form::Text) {
    return value.capacity() > std::string().capacity() ? value.capacity() + 1 : 0;
  } else if constexpr (kForm<T> == Form::Optional) {
    return value ? detail::heap_bytes(*value) : 0;
  } else if constexpr (std::is_same_v<T, std::vector<bool>>) {
    return value.capacity() / 8;
  } else if constexpr (HasItems<T>) {
    using Item = typename T::value_type;
    size_t bytes = 0;
    if constexpr (kForm<T> == Form::Vector) bytes = value.capacity() * sizeof(Item);
    if constexpr (!std::is_trivially_destructible_v<Item>) {
      for (const Item& item : value) bytes += detail::heap_bytes(item);
    }
    return bytes;
  } else {
    return [&]<size_t... I>(std::index_sequence<I...>) {
      return (detail::heap_bytes(detail::member_at<I>(value)) + ...);
    }(member_indices<T>());
  }
}

}  // namespace detail
}  // namespace DALANG_API dalang
