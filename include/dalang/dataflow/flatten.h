// The operators whose function gives any number of elements: flat_map and map_partitions.
#pragma once

#include <ranges>

#include "dalang/dataflow/transforms.h"

namespace DALANG_API dalang {
namespace detail {

template <class Parameter>
struct EmittedBy : std::type_identity<void> {};
template <class U>
struct EmittedBy<Emit<U>&> : std::type_identity<U> {};

/// A std::map's items have const keys, which an element cannot have.
template <class Item>
struct ItemAsElement : std::type_identity<Item> {};
template <class K, class V>
struct ItemAsElement<std::pair<const K, V>> : std::type_identity<std::pair<K, V>> {};

template <class Result>
struct ContentsOf : std::type_identity<void> {};
template <class U>
struct ContentsOf<std::optional<U>> : std::type_identity<U> {};
template <std::ranges::input_range Result>
  requires(kForm<Result> != Form::Optional)
struct ContentsOf<Result> : ItemAsElement<std::ranges::range_value_t<Result>> {};

/// A function that makes elements from an Input, by emitting them or by returning them together.
template <class Input, class Function>
struct Flattening {
  using Emitted = typename EmittedBy<typename Function::template Declared<Input>::second>::type;
  static constexpr bool kEmits = !std::is_void_v<Emitted>;

  static auto output() {
    if constexpr (kEmits) {
      return std::type_identity<Emitted>();
    } else {
      return ContentsOf<Mapped<Input, Function>>();
    }
  }

  template <class T>
  static constexpr Mistake call_mistake() {
    if constexpr (kEmits) {
      return Function::template call_mistake<T, const Input&, Emit<Emitted>&>();
    } else {
      return Function::template call_mistake<T, const Input&>();
    }
  }

  template <class U>
  static constexpr bool wants_rvalue() {
    if constexpr (kEmits) {
      return Function::template wants_rvalue<Input, U, Emit<U>&>();
    } else {
      return Function::template wants_rvalue<Input, U>();
    }
  }

  template <class Bound, class From, class U>
  static void call(const Bound& function, From&& input, BlockWriter<U>& writer) {
    if constexpr (kEmits) {
      Emit<U> emit(writer);
      function(std::forward<From>(input), emit);
    } else {
      pour(function(std::forward<From>(input)), writer);
    }
  }

  template <class Result, class U>
  static void pour(Result&& result, BlockWriter<U>& writer) {
    if constexpr (kForm<std::remove_cvref_t<Result>> == Form::Optional) {
      if (result) writer.emplace(*std::forward<Result>(result));
    } else {
      // Only a container that the function gave away owns its items.
      constexpr bool kOwns = !std::ranges::view<Result> && !std::ranges::borrowed_range<Result>;
      for (auto&& item : result) {
        writer.emplace(static_cast<std::conditional_t<kOwns, decltype(std::move(item)), decltype(item)>>(item));
      }
    }
  }
};

template <class Input, class Function>
using Flattened = typename decltype(Flattening<Input, Function>::output())::type;

template <class T, class Input, class Function>
constexpr Mistake flattening_mistake() {
  using Calls = Flattening<Input, Function>;
  if constexpr (!Element<T>) {
    return Mistake::Reported;
  } else if constexpr (Calls::template call_mistake<T>() != Mistake::None) {
    return Calls::template call_mistake<T>();
  } else if constexpr (std::is_void_v<Flattened<Input, Function>>) {
    return Mistake::NotRange;
  } else {
    return Function::template output_mistake<Input, Flattened<Input, Function>>();
  }
}

template <class T, class Function>
class FlatMapper final : public Calling<native::Transformer, Function> {
 public:
  using U = Flattened<T, Function>;
  using Calling<native::Transformer, Function>::Calling;

  static native::Kernel kernel(std::shared_ptr<const void> state) {
    return transform_kernel<FlatMapper, T, U>(std::move(state));
  }

  void push(const Elements& elements, native::Broadcasts broadcasts, native::Receiver& out) override {
    using Calls = Flattening<T, Function>;
    const auto function = this->bind(broadcasts);
    BlockWriter<U> writer(memory_, out);
    visit_elements<T, Calls::template wants_rvalue<U>()>(elements, [&](auto items) {
      for (auto& item : items) Calls::call(function, pass_on(item), writer);
    });
    writer.flush();
  }

 private:
  BlockMemory<U> memory_;
};

template <class T, class F, class... Args>
auto flat_map(const Dataset<T>& input, F function, Args... args) {
  using Function = UserFunction<F, Args...>;
  if constexpr (flattening_mistake<T, T, Function>() != Mistake::None) {
    return reject<flattening_mistake<T, T, Function>(), T>();
  } else {
    return Dataset<Flattened<T, Function>>(Function::template add<FlatMapper<T, Function>>(
        "flat_map", input.flow(), std::move(function), std::move(args)...));
  }
}

template <class T, class Function>
class PartMapper final : public Calling<native::Transformer, Function> {
 public:
  using Part = std::vector<T>;
  using U = Flattened<Part, Function>;
  using Calling<native::Transformer, Function>::Calling;

  static native::Kernel kernel(std::shared_ptr<const void> state) {
    return transform_kernel<PartMapper, T, U>(std::move(state));
  }

  void push(const Elements& elements, native::Broadcasts /*broadcasts*/, native::Receiver& /*out*/) override {
    append_elements(elements, part_);
  }

  void end_part(native::Broadcasts broadcasts, native::Receiver& out) override {
    if (part_.empty()) return;
    using Calls = Flattening<Part, Function>;
    using Passed = std::conditional_t<Calls::template wants_rvalue<U>(), Part&&, const Part&>;
    const AtExit forget{[this] { part_.clear(); }};
    BlockWriter<U> writer(memory_, out);
    Calls::call(this->bind(broadcasts), static_cast<Passed>(part_), writer);
    writer.flush();
  }

 private:
  Part part_;
  BlockMemory<U> memory_;
};

template <class T, class F, class... Args>
auto map_partitions(const Dataset<T>& input, F function, Args... args) {
  using Function = UserFunction<F, Args...>;
  if constexpr (borrowing_mistake<T>() != Mistake::None) {
    return reject<borrowing_mistake<T>(), T>();
  } else if constexpr (flattening_mistake<T, std::vector<T>, Function>() != Mistake::None) {
    return reject<flattening_mistake<T, std::vector<T>, Function>(), T>();
  } else {
    return Dataset<Flattened<std::vector<T>, Function>>(Function::template add<PartMapper<T, Function>>(
        "map_partitions", input.flow(), std::move(function), std::move(args)...));
  }
}

}  // namespace detail
}  // namespace DALANG_API dalang
