// Compile errors. An operator works out what is wrong with its function before it instantiates anything else, and
// reports that once. What it then returns lets the rest of the pipeline compile without a word.
#pragma once

#include "dalang/dataflow/element.h"
#include "dalang/table.h"

namespace DALANG_API dalang {
namespace detail {

enum class Mistake : uint8_t {
  None,
  Reported,  ///< By an earlier operator.
  Parameters,
  Mutable,
  NotBroadcast,
  NotElement,
  NotRange,
  NotBool,
  Reducer,
  ViewOfCopy,
  Borrows,
  NotOwnable,
  NotPairs,
  Keys,
  LoopBody,
  LoopState,
  Vector,
  NotText,
};

/// Only a program that does not compile calls it.
[[noreturn]] inline void never_runs() { throw InternalError("a dataset with a mistake was used"); }

/// The element type of a dataset that a mistake made, which also stands in for what collect() and single() give.
template <class T>
struct Invalid {
  explicit Invalid(const Rows& /*rejected*/) {}
  template <class U>
  operator U() const {  // NOLINT(google-explicit-constructor)
    never_runs();
  }
  const Invalid* begin() const { return this; }
  const Invalid* end() const { return this; }
  size_t size() const { return 0; }
};

template <class T>
inline constexpr bool kIsInvalid = false;
template <class T>
inline constexpr bool kIsInvalid<Invalid<T>> = true;

template <Mistake kMistake, class T>
Dataset<Invalid<T>> reject() {
  using enum Mistake;
  static_assert(kMistake != Parameters,
                "dalang: the function's parameters do not fit; it gets const elements, then the further arguments");
  static_assert(kMistake != Mutable, "dalang: the function must not be mutable, since many threads call it at once");
  static_assert(kMistake != NotBroadcast, "dalang: pass a dataset to a function as dalang::broadcast(dataset)");
  static_assert(kMistake != NotElement,
                "dalang: the function must give a number, a string, or an optional, vector, pair, tuple or struct");
  static_assert(kMistake != NotRange,
                "dalang: the function must return a range or an optional, or take a dalang::Emit<U>& second");
  static_assert(kMistake != NotBool, "dalang: the function must return bool");
  static_assert(kMistake != Reducer, "dalang: a reducer must return the type that it combines");
  static_assert(kMistake != ViewOfCopy, "dalang: a function that gives views must take its input by const reference");
  static_assert(kMistake != Borrows, "dalang: a std::string_view cannot be kept here; use std::string, or owned()");
  static_assert(kMistake != NotOwnable, "dalang: a struct with a std::string_view cannot be kept; use std::string");
  static_assert(kMistake != NotPairs, "dalang: this operator needs a dataset of std::pair; see key_by()");
  static_assert(kMistake != Keys, "dalang: both sides' keys must have the same type");
  static_assert(kMistake != LoopBody, "dalang: a loop's body takes its datasets, then maybe a Dataset<int64_t>");
  static_assert(kMistake != LoopState, "dalang: a loop's body must return datasets of the types that it takes");
  static_assert(kMistake != Vector, "dalang: to_vector() needs a vector of the elements, with strings for views");
  static_assert(kMistake != NotText, "dalang: write_text() needs a dataset of strings");
  never_runs();
}

constexpr Mistake first_of(std::initializer_list<Mistake> mistakes) {
  for (const Mistake mistake : mistakes) {
    if (mistake != Mistake::None) return mistake;
  }
  return Mistake::None;
}

constexpr Mistake unless(bool fine, Mistake mistake) { return fine ? Mistake::None : mistake; }

template <class... T>
inline constexpr Mistake kInputMistake = unless((Element<T> && ...), Mistake::Reported);

template <class T>
inline constexpr bool kIsPair = false;
template <class K, class V>
inline constexpr bool kIsPair<std::pair<K, V>> = true;

template <class... T>
inline constexpr Mistake kPairMistake = first_of({kInputMistake<T...>, unless((kIsPair<T> && ...), Mistake::NotPairs)});

/// For an operator that keeps its elements, and so makes strings of their views.
template <class T>
constexpr Mistake keeping_mistake() {
  if constexpr (!Element<T>) {
    return Mistake::Reported;
  } else {
    return unless(Ownable<T>, Mistake::NotOwnable);
  }
}

/// For an operator that keeps its elements as they are.
template <class T>
constexpr Mistake borrowing_mistake() {
  if constexpr (!Element<T>) {
    return Mistake::Reported;
  } else {
    return unless(!kBorrows<T>, Mistake::Borrows);
  }
}

}  // namespace detail
}  // namespace DALANG_API dalang
