// count, reduce and reduce_by_key.
#pragma once

#include "dalang/dataflow/function.h"
#include "dalang/dataflow/key_table.h"

namespace DALANG_API dalang {
namespace detail {

template <class T, class Count = int64_t>
Dataset<Count> count(const Dataset<T>& input) {
  if constexpr (!Element<T>) {
    return reject<Mistake::Reported, T>();
  } else {
    return Dataset<Count>(add_count(input.flow(), element_type<T>()));
  }
}

/// Whether a reducer's Result can become a V again. C++ adds small integers as ints, so that much may be narrowed.
template <class Result, class V>
constexpr bool keeps_its_value() {
  if constexpr (std::is_integral_v<V> && std::is_arithmetic_v<Result>) {
    return std::is_integral_v<Result> && sizeof(Result) <= std::max(sizeof(V), sizeof(int));
  } else {
    return std::is_convertible_v<Result, V>;
  }
}

template <class T, class V, class Function>
constexpr Mistake reducing_mistake() {
  constexpr Mistake kMistake = borrowing_mistake<V>();
  if constexpr (kMistake != Mistake::None) {
    return kMistake;
  } else if constexpr (Function::template call_mistake<T, const V&, const V&>() != Mistake::None) {
    return Function::template call_mistake<T, const V&, const V&>();
  } else {
    using Result = std::remove_cvref_t<typename Function::template Result<const V&, const V&>>;
    return unless(keeps_its_value<Result, V>(), Mistake::Reducer);
  }
}

/// `total = reducer(total, value)`, moving both into the reducer if it lets them.
template <class Function, class Bound, class V, class From>
void combine(const Bound& reducer, V& total, From& value) {
  if constexpr (Function::template takes_two_rvalues<V>()) {
    total = static_cast<V>(reducer(std::move(total), pass_on(value)));
  } else {
    total = static_cast<V>(reducer(std::as_const(total), std::as_const(value)));
  }
}

template <class T, class Function>
class Reducer final : public Calling<native::Accumulator, Function> {
 public:
  using Calling<native::Accumulator, Function>::Calling;

  static native::Kernel kernel(std::shared_ptr<const void> state) {
    const auto make = factory<native::Accumulator, Reducer>(std::move(state));
    const ElementType& type = element_type<T>();
    return make_kernel(native::Accumulate{make, &type, {}, make}, {&type}, type);
  }

  void add(size_t /*input*/, const Elements& elements, native::Broadcasts broadcasts) override {
    if (elements.size == 0) return;
    const auto reducer = this->bind(broadcasts);
    visit_elements<T>(elements, [&](auto items) {
      const size_t first = total_ ? 0 : 1;
      // As a member, it would be stored after each element, since it might be one of them.
      T total = total_ ? std::move(*total_) : T(pass_on(items[0]));
      for (auto& item : items.subspan(first)) detail::combine<Function>(reducer, total, item);
      total_.emplace(std::move(total));
    });
  }

  /// Draining it would free nothing, whatever the total owns.
  size_t bytes() const override { return 0; }

  void drain(native::Broadcasts /*broadcasts*/, native::Receiver& out) override {
    if (!total_) return;
    const AtExit forget{[this] { total_.reset(); }};
    out.push({std::addressof(*total_), 1, true});
  }

 private:
  std::optional<T> total_;
};

template <class T, class F, class... Args>
Dataset<T> reduce(const Dataset<T>& input, F reducer, Args... args) {
  using Function = UserFunction<F, Args...>;
  if constexpr (reducing_mistake<T, T, Function>() != Mistake::None) {
    return reject<reducing_mistake<T, T, Function>(), T>();
  } else {
    return Dataset<T>(
        Function::template add<Reducer<T, Function>>("reduce", input.flow(), std::move(reducer), std::move(args)...));
  }
}

/// T is a pair, whose key may have views. Only a new key is copied.
template <class T, class Function>
class KeyReducer final : public Calling<native::Accumulator, Function> {
 public:
  using Entry = Owned<T>;
  using Calling<native::Accumulator, Function>::Calling;

  static native::Kernel kernel(const std::shared_ptr<const void>& state) {
    const ElementType& output = element_type<Entry>();
    return make_kernel(native::Accumulate{factory<native::Accumulator, KeyReducer>(state),
                                          &output,
                                          {&hash_keys<Entry, KeyIsFirst>},
                                          factory<native::Accumulator, KeyReducer<Entry, Function>>(state)},
                       {&element_type<T>()}, output);
  }

  void add(size_t /*input*/, const Elements& elements, native::Broadcasts broadcasts) override {
    const auto reducer = this->bind(broadcasts);
    size_t growth = 0;
    const auto make = [](auto& item) { return dalang::to_owned(pass_on(item)); };
    const auto update = [&](Entry& entry, auto& item) {
      growth += detail::heap_bytes(item.second);
      detail::combine<Function>(reducer, entry.second, item.second);
    };
    visit_elements<T>(elements, [&](auto items) { table_.template merge<KeyIsFirst>(items, make, update); });
    table_.note_growth(growth);
  }

  size_t bytes() const override { return table_.bytes(); }
  void drain(native::Broadcasts /*broadcasts*/, native::Receiver& out) override { table_.drain_to(out); }

 private:
  KeyTable<Entry, KeyIsFirst> table_;
};

template <class T, class F, class... Args>
auto reduce_by_key(const Dataset<T>& input, F reducer, Args... args) {
  using Function = UserFunction<F, Args...>;
  constexpr Mistake kMistake = first_of({kPairMistake<T>, keeping_mistake<T>()});
  if constexpr (kMistake != Mistake::None) {
    return reject<kMistake, T>();
  } else if constexpr (reducing_mistake<T, typename T::second_type, Function>() != Mistake::None) {
    return reject<reducing_mistake<T, typename T::second_type, Function>(), T>();
  } else {
    return Dataset<Owned<T>>(Function::template add<KeyReducer<T, Function>>("reduce_by_key", input.flow(),
                                                                             std::move(reducer), std::move(args)...));
  }
}

}  // namespace detail
}  // namespace DALANG_API dalang
