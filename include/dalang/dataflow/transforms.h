// The operators that go element by element.
#pragma once

#include "dalang/dataflow/function.h"

namespace DALANG_API dalang {
namespace detail {

template <class Made, class T, class U>
native::Kernel transform_kernel(std::shared_ptr<const void> state = nullptr) {
  return make_kernel(native::Transform{factory<native::Transformer, Made>(std::move(state))}, {&element_type<T>()},
                     element_type<U>());
}

/// One U for each T, by a Conversion that has no state.
template <class T, class U, class Conversion>
class Converter final : public native::Transformer {
 public:
  static KernelRecipe kernel() {
    return recipe([] { return transform_kernel<Converter, T, U>(); });
  }

  void push(const Elements& elements, native::Broadcasts /*broadcasts*/, native::Receiver& out) override {
    BlockWriter<U> writer(memory_, out);
    visit_elements<T>(elements, [&](auto items) {
      writer.generate(items.size(), [items](size_t i) -> U { return Conversion()(pass_on(items[i])); });
    });
  }

 private:
  BlockMemory<U> memory_;
};

struct ToOwned {
  template <class T>
  auto operator()(T&& element) const {
    return dalang::to_owned(std::forward<T>(element));
  }
};

template <size_t kIndex>
struct ToSide {
  template <class Pair>
  auto operator()(Pair&& pair) const {
    return std::get<kIndex>(std::forward<Pair>(pair));
  }
};

template <class T>
auto owned(const Dataset<T>& input) {
  if constexpr (keeping_mistake<T>() != Mistake::None) {
    return reject<keeping_mistake<T>(), T>();
  } else if constexpr (kBorrows<T>) {
    return Dataset<Owned<T>>(add_named("owned", Converter<T, Owned<T>, ToOwned>::kernel(), {input.flow()}));
  } else {
    return input;
  }
}

template <size_t kIndex, class T>
auto side(const Dataset<T>& input) {
  if constexpr (kPairMistake<T> != Mistake::None) {
    return reject<kPairMistake<T>, T>();
  } else {
    using U = std::tuple_element_t<kIndex, T>;
    const char* name = kIndex == 0 ? "keys" : "values";
    return Dataset<U>(add_named(name, Converter<T, U, ToSide<kIndex>>::kernel(), {input.flow()}));
  }
}

template <class T, class Function>
using Mapped = std::remove_cvref_t<typename Function::template Result<const T&>>;

template <class T, class Function>
constexpr Mistake mapping_mistake() {
  if constexpr (Function::template call_mistake<T, const T&>() != Mistake::None) {
    return Function::template call_mistake<T, const T&>();
  } else {
    return Function::template output_mistake<T, Mapped<T, Function>>();
  }
}

template <class T, class Function>
class Mapper final : public Calling<native::Transformer, Function> {
 public:
  using U = Mapped<T, Function>;
  using Calling<native::Transformer, Function>::Calling;

  static native::Kernel kernel(std::shared_ptr<const void> state) {
    return transform_kernel<Mapper, T, U>(std::move(state));
  }

  void push(const Elements& elements, native::Broadcasts broadcasts, native::Receiver& out) override {
    const auto function = this->bind(broadcasts);
    BlockWriter<U> writer(memory_, out);
    visit_elements<T, Function::template wants_rvalue<T, U>()>(elements, [&](auto items) {
      writer.generate(items.size(), [=](size_t i) -> U { return function(pass_on(items[i])); });
    });
  }

 private:
  BlockMemory<U> memory_;
};

template <class T, class F, class... Args>
auto map(const Dataset<T>& input, F function, Args... args) {
  using Function = UserFunction<F, Args...>;
  if constexpr (mapping_mistake<T, Function>() != Mistake::None) {
    return reject<mapping_mistake<T, Function>(), T>();
  } else {
    return Dataset<Mapped<T, Function>>(
        Function::template add<Mapper<T, Function>>("map", input.flow(), std::move(function), std::move(args)...));
  }
}

template <class T, class Function>
class Keyer final : public Calling<native::Transformer, Function> {
 public:
  using Key = Mapped<T, Function>;
  using U = std::pair<Key, T>;
  using Calling<native::Transformer, Function>::Calling;

  static native::Kernel kernel(std::shared_ptr<const void> state) {
    return transform_kernel<Keyer, T, U>(std::move(state));
  }

  void push(const Elements& elements, native::Broadcasts broadcasts, native::Receiver& out) override {
    const auto key_of = this->bind(broadcasts);
    BlockWriter<U> writer(memory_, out);
    // A key with a view points into the input, which must then stay as it is.
    visit_elements<T, !kBorrows<Key>>(elements, [&](auto items) {
      writer.generate(items.size(), [=](size_t i) { return U(key_of(std::as_const(items[i])), pass_on(items[i])); });
    });
  }

 private:
  BlockMemory<U> memory_;
};

template <class T, class F, class... Args>
auto key_by(const Dataset<T>& input, F key, Args... args) {
  using Function = UserFunction<F, Args...>;
  if constexpr (mapping_mistake<T, Function>() != Mistake::None) {
    return reject<mapping_mistake<T, Function>(), T>();
  } else {
    return Dataset<std::pair<Mapped<T, Function>, T>>(
        Function::template add<Keyer<T, Function>>("key_by", input.flow(), std::move(key), std::move(args)...));
  }
}

template <class T, class Function>
class ValueMapper final : public Calling<native::Transformer, Function> {
 public:
  using V = typename T::second_type;
  using U = std::pair<typename T::first_type, Mapped<V, Function>>;
  using Calling<native::Transformer, Function>::Calling;

  static native::Kernel kernel(std::shared_ptr<const void> state) {
    return transform_kernel<ValueMapper, T, U>(std::move(state));
  }

  void push(const Elements& elements, native::Broadcasts broadcasts, native::Receiver& out) override {
    const auto function = this->bind(broadcasts);
    BlockWriter<U> writer(memory_, out);
    visit_elements<T, Function::template wants_rvalue<V, U>()>(elements, [&](auto items) {
      writer.generate(items.size(),
                      [=](size_t i) { return U(pass_on(items[i].first), function(pass_on(items[i].second))); });
    });
  }

 private:
  BlockMemory<U> memory_;
};

template <class T, class F, class... Args>
auto map_values(const Dataset<T>& input, F function, Args... args) {
  using Function = UserFunction<F, Args...>;
  if constexpr (kPairMistake<T> != Mistake::None) {
    return reject<kPairMistake<T>, T>();
  } else if constexpr (mapping_mistake<typename T::second_type, Function>() != Mistake::None) {
    return reject<mapping_mistake<typename T::second_type, Function>(), T>();
  } else {
    using Body = ValueMapper<T, Function>;
    return Dataset<typename Body::U>(
        Function::template add<Body>("map_values", input.flow(), std::move(function), std::move(args)...));
  }
}

template <class T, class Function>
class Selector final : public Calling<native::Transformer, Function> {
 public:
  using Calling<native::Transformer, Function>::Calling;

  static native::Kernel kernel(std::shared_ptr<const void> state) {
    return transform_kernel<Selector, T, T>(std::move(state));
  }

  void push(const Elements& elements, native::Broadcasts broadcasts, native::Receiver& out) override {
    const auto keeps = this->bind(broadcasts);
    constexpr size_t kMostToCopy = 64;
    if constexpr (kIsFlat<T> && sizeof(T) <= kMostToCopy) {
      BlockWriter<T> writer(memory_, out);
      for (const T& item : elements.as<const T>()) writer.copy_if(keeps(item), item);
      writer.flush();
    } else if (kIsFlat<T> || elements.movable) {
      BlockWriter<T> writer(memory_, out);
      for (T& item : elements.as<T>()) {
        if (keeps(std::as_const(item))) writer.emplace(std::move(item));
      }
      writer.flush();
    } else {
      push_runs(elements.as<T>(), keeps, out);
    }
  }

 private:
  /// Passes on each run of kept elements where it lies, since a call costs less than the allocations of a copy.
  template <class Test>
  static void push_runs(std::span<T> items, const Test& keeps, native::Receiver& out) {
    for (size_t first = 0; first < items.size();) {
      size_t end = first;
      while (end < items.size() && keeps(std::as_const(items[end]))) ++end;
      if (end > first) out.push({&items[first], end - first, false});
      first = end + 1;
    }
  }

  BlockMemory<T> memory_;
};

template <class T, class F, class... Args>
Dataset<T> filter(const Dataset<T>& input, F predicate, Args... args) {
  using Function = UserFunction<F, Args...>;
  if constexpr (Function::template test_mistake<T, T>() != Mistake::None) {
    return reject<Function::template test_mistake<T, T>(), T>();
  } else {
    return Dataset<T>(Function::template add<Selector<T, Function>>("filter", input.flow(), std::move(predicate),
                                                                    std::move(args)...));
  }
}

template <class T>
void pair_with_positions(const Elements& elements, int64_t first, native::Receiver& out) {
  using U = std::pair<int64_t, T>;
  const BlockMemory<U> memory;
  BlockWriter<U> writer(memory, out);
  visit_elements<T>(elements, [&](auto items) {
    writer.generate(items.size(), [=](size_t i) { return U(first + static_cast<int64_t>(i), pass_on(items[i])); });
  });
}

template <class T>
auto zip_with_id(const Dataset<T>& input) {
  if constexpr (keeping_mistake<T>() != Mistake::None) {
    return reject<keeping_mistake<T>(), T>();
  } else {
    using Kept = Owned<T>;
    using U = std::pair<int64_t, Kept>;
    auto kernel = make_kernel(native::Number{&pair_with_positions<Kept>}, {&element_type<Kept>()}, element_type<U>());
    return Dataset<U>(add_numbering(std::move(kernel), detail::owned(input).flow()));
  }
}

}  // namespace detail
}  // namespace DALANG_API dalang
