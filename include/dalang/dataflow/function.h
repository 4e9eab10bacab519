// A user's function with its further arguments: checking it, storing it and calling it.
#pragma once

#include <array>
#include <tuple>

#include "dalang/dataflow/broadcast.h"
#include "dalang/dataflow/emit.h"
#include "dalang/dataflow/operators.h"
#include "dalang/dataflow/travel.h"

namespace DALANG_API dalang {
namespace detail {

/// How a further argument is kept with the operator, and reaches the function.
template <class Arg>
struct ArgumentTraits {
  /// Text is copied, since the job may outlive what a pointer or a view refers to.
  using Stored = std::conditional_t<std::is_same_v<Arg, const char*> || std::is_same_v<Arg, char*> ||
                                        std::is_same_v<Arg, std::string_view>,
                                    std::string, Arg>;
  using Passed = const Stored&;
  static constexpr Mistake kMistake = unless(!std::is_base_of_v<Rows, Arg>, Mistake::NotBroadcast);

  static const ElementType* broadcast_type() { return nullptr; }
  static Stored store(Arg&& value, std::vector<Flow>& /*inputs*/) { return Stored(std::move(value)); }
  static Passed pass(const Stored& value, native::Broadcasts /*broadcasts*/) { return value; }
};

template <class T>
struct ArgumentTraits<Broadcast<T>> {
  using Stored = int64_t;  ///< Its position among the broadcasts, which follow the operator's one input.
  using Passed = const std::vector<T>&;
  static constexpr Mistake kMistake = borrowing_mistake<T>();

  static const ElementType* broadcast_type() { return &element_type<T>(); }
  static Stored store(Broadcast<T>&& value, std::vector<Flow>& inputs) {
    inputs.push_back(std::move(value.rows));
    return std::ssize(inputs) - 2;
  }
  static Passed pass(Stored position, native::Broadcasts broadcasts) {
    return *static_cast<const std::vector<T>*>(broadcasts[static_cast<size_t>(position)]);
  }
};

template <class T>
struct ArgumentTraits<BroadcastOne<T>> : ArgumentTraits<Broadcast<T>> {
  using Passed = const T&;

  static Passed pass(int64_t position, native::Broadcasts broadcasts) {
    const std::vector<T>& all = ArgumentTraits<Broadcast<T>>::pass(position, broadcasts);
    if (all.size() != 1) throw DataError("broadcast_one needs one element, and got " + std::to_string(all.size()));
    if constexpr (std::is_same_v<T, bool>) {
      // A std::vector<bool> has no element to refer to.
      static constexpr std::array kBoth = {false, true};
      return kBoth[all.front() ? 1 : 0];
    } else {
      return all.front();
    }
  }
};

template <class Arg>
using StoredArgument = typename ArgumentTraits<Arg>::Stored;

/// Not a template, whose address could never be taken.
struct PlainCallOperator {
  void operator()();
};
template <class Base>
struct CallOperatorProbe : Base, PlainCallOperator {};

/// Tells a function from a further argument. A class has an operator() if a second one makes the name ambiguous.
template <class F>
concept Callable = std::is_member_pointer_v<F> || std::is_function_v<std::remove_pointer_t<F>> ||
                   (std::is_final_v<F> && requires { &F::operator(); }) ||
                   (std::is_class_v<F> && !std::is_final_v<F> && !requires { &CallOperatorProbe<F>::operator(); });

template <class First = void, class Second = void, class... Rest>
struct DeclaredParameters {
  using first = First;
  using second = Second;
};

template <class R, class... P>
DeclaredParameters<P...> parameters_of(R (*)(P...));
template <class R, class C, class... P>
DeclaredParameters<P...> parameters_of(R (C::*)(P...) const);
template <class R, class C, class... P>
DeclaredParameters<P...> parameters_of(R (C::*)(P...));

/// The declared parameters of F, where an `auto` stands for T. They are void where that cannot be told.
template <class F, class T>
auto parameters() {
  if constexpr (std::is_member_function_pointer_v<F> && requires(F f) { parameters_of(f); }) {
    return DeclaredParameters<const T&, typename decltype(parameters_of(std::declval<F>()))::first>();
  } else if constexpr (requires(F f) { parameters_of(f); }) {
    return decltype(parameters_of(std::declval<F>()))();
  } else if constexpr (requires { parameters_of(&F::operator()); }) {
    return decltype(parameters_of(&F::operator()))();
  } else if constexpr (requires { parameters_of(&F::template operator()<T>); }) {
    return decltype(parameters_of(&F::template operator()<T>))();
  } else {
    return DeclaredParameters<>();
  }
}

template <class F, class... Args>
class UserFunction {
 public:
  /// `Own` are the operator's own arguments, which come first.
  template <class... Own>
  static constexpr bool kTakes = std::is_invocable_v<const F&, Own..., typename ArgumentTraits<Args>::Passed...>;
  template <class... Own>
  using Result = std::invoke_result_t<const F&, Own..., typename ArgumentTraits<Args>::Passed...>;
  template <class T>
  using Declared = decltype(parameters<F, T>());

  /// What is wrong with calling it for a dataset of T.
  template <class T, class... Own>
  static constexpr Mistake call_mistake() {
    constexpr Mistake kMistake = first_of({kInputMistake<T>, ArgumentTraits<Args>::kMistake...});
    if constexpr (kMistake != Mistake::None) {
      return kMistake;
    } else if constexpr (kTakes<Own...>) {
      return Mistake::None;
    } else if constexpr (std::is_invocable_v<F&, Own..., typename ArgumentTraits<Args>::Passed...>) {
      return Mistake::Mutable;
    } else {
      return Mistake::Parameters;
    }
  }

  /// The same, for a function that must say yes or no.
  template <class T, class Input>
  static constexpr Mistake test_mistake() {
    if constexpr (call_mistake<T, const Input&>() != Mistake::None) {
      return call_mistake<T, const Input&>();
    } else {
      return unless(std::is_convertible_v<Result<const Input&>, bool>, Mistake::NotBool);
    }
  }

  /// What is wrong with its making elements of type U from an Input.
  template <class Input, class U>
  static constexpr Mistake output_mistake() {
    if constexpr (!Element<U>) {
      return Mistake::NotElement;
    } else if constexpr (kBorrows<U>) {
      using Parameter = typename Declared<Input>::first;
      using Plain = std::remove_cvref_t<Parameter>;
      constexpr bool kIsTheInput = std::is_reference_v<Parameter> && std::is_same_v<Plain, Input>;
      return unless(kIsTheInput || !std::is_class_v<Plain> || kIsFlat<Plain>, Mistake::ViewOfCopy);
    } else {
      return Mistake::None;
    }
  }

  /// Whether it gains from an rvalue, and no view in a U could then dangle. `Rest` are its other own arguments.
  template <class Input, class U, class... Rest>
  static constexpr bool wants_rvalue() {
    if constexpr (kIsFlat<Input> || kBorrows<U>) {
      return false;
    } else if constexpr (std::is_lvalue_reference_v<typename Declared<Input>::first>) {
      return false;
    } else {
      return kTakes<Input, Rest...>;
    }
  }

  /// Whether a reducer can be given a V to move from, first or both times, and gains from that.
  template <class V>
  static constexpr bool takes_two_rvalues() {
    if constexpr (kIsFlat<V>) {
      return false;
    } else {
      return kTakes<V, V> && kTakes<V, const V&>;
    }
  }

  /// Builds the kernel again in a process that is given the function and the arguments.
  template <class Body>
  struct Maker {
    static native::Kernel make(F function, StoredArgument<Args>... args) {
      std::shared_ptr<const void> state(new const UserFunction(std::move(function), std::move(args)...), destroy);
      return with_function(Body::kernel(std::move(state)), {ArgumentTraits<Args>::broadcast_type()...});
    }
  };

  /// Adds the operator whose kernel is `Body::kernel(state)`.
  template <class Body>
  static Flow add(std::string_view name, const Flow& input, F function, Args... args) {
    std::vector<Flow> inputs = {input};
    // Braces fix the order of evaluation, and so that of the broadcasts.
    std::tuple<StoredArgument<Args>...> stored{ArgumentTraits<Args>::store(std::move(args), inputs)...};
    const auto build = [&](StoredArgument<Args>&... each) {
      CustomOperator op = make_operator(name, Maker<Body>::make(function, each...));
      make_portable<Maker<Body>>(op, function, each...);
      return op;
    };
    return add_operator(std::apply(build, stored), inputs);
  }

  /// The function in `state`, as one of the operator's own arguments alone.
  static auto bind(const std::shared_ptr<const void>& state, [[maybe_unused]] native::Broadcasts broadcasts) {
    const auto& self = *static_cast<const UserFunction*>(state.get());
    const auto bind_all = [&](const StoredArgument<Args>&... each) {
      return bound(self.function_, ArgumentTraits<Args>::pass(each, broadcasts)...);
    };
    return std::apply(bind_all, self.args_);
  }

 private:
  explicit UserFunction(F function, StoredArgument<Args>... args)
      : function_(std::move(function)), args_(std::move(args)...) {}

  static void destroy(const void* self) { delete static_cast<const UserFunction*>(self); }

  static auto bound(const F& function, typename ArgumentTraits<Args>::Passed... args) {
    return [&](auto&&... own) -> decltype(auto) {
      return std::invoke(function, std::forward<decltype(own)>(own)..., args...);
    };
  }

  F function_;
  std::tuple<StoredArgument<Args>...> args_;
};

/// The base of a transformer or an accumulator that calls a UserFunction.
template <class Interface, class Function>
class Calling : public Interface {
 public:
  explicit Calling(std::shared_ptr<const void> state) : state_(std::move(state)) {}

 protected:
  auto bind(native::Broadcasts broadcasts) const { return Function::bind(state_, broadcasts); }

 private:
  std::shared_ptr<const void> state_;
};

}  // namespace detail
}  // namespace DALANG_API dalang
