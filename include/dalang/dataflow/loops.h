// repeat, do_while and loop. A condition is an operator that gives the loop's guard variable one row or none.
#pragma once

#include "dalang/dataflow/sources.h"

namespace DALANG_API dalang {
namespace detail {

/// A guard that lets a loop in `flow`'s context start.
Flow open_guard(const Flow& flow);

template <class C, class Function>
class Condition final : public Calling<native::Accumulator, Function> {
 public:
  using Calling<native::Accumulator, Function>::Calling;

  static native::Kernel kernel(std::shared_ptr<const void> state) {
    const auto make = factory<native::Accumulator, Condition>(std::move(state));
    return make_kernel(native::Accumulate{nullptr, nullptr, {}, make}, {&element_type<C>()}, element_type<int64_t>());
  }

  void add(size_t /*input*/, const Elements& elements, native::Broadcasts /*broadcasts*/) override {
    bytes_ += element_type<C>().bytes(elements);
    append_elements(elements, all_);
  }

  size_t bytes() const override { return bytes_; }

  void drain(native::Broadcasts broadcasts, native::Receiver& out) override {
    const std::vector<C> all = std::exchange(all_, {});
    bytes_ = 0;
    int64_t row = 0;
    if (this->bind(broadcasts)(all)) out.push({&row, 1, true});
  }

 private:
  std::vector<C> all_;
  size_t bytes_ = 0;
};

template <class C, class F, class... Args>
Flow guard_of(const Flow& convergence, const F& condition, const Args&... args) {
  using Function = UserFunction<F, Args...>;
  return Function::template add<Condition<C, Function>>("condition", convergence, condition, args...);
}

template <class C, class F, class... Args>
constexpr Mistake condition_mistake() {
  if constexpr (borrowing_mistake<C>() != Mistake::None) {
    return borrowing_mistake<C>();
  } else {
    return UserFunction<F, Args...>::template test_mistake<C, std::vector<C>>();
  }
}

/// What a body gives when it cannot be called.
struct UncallableBody {};

/// Calls a loop's body on its variables, with the iteration's number if it takes that.
template <class Number = int64_t, class Body, class... T>
// NOLINTNEXTLINE(performance-unnecessary-value-param): a body may take its variables by mutable reference
auto call_body(Body& body, const Flow& iteration, Dataset<T>... variables) {
  if constexpr (!(Element<T> && ...)) {
    return UncallableBody();
  } else if constexpr (std::is_invocable_v<Body&, Dataset<T>&...>) {
    return std::invoke(body, variables...);
  } else if constexpr (std::is_invocable_v<Body&, Dataset<T>&..., Dataset<Number>&>) {
    Dataset<Number> number(iteration);
    return std::invoke(body, variables..., number);
  } else {
    return UncallableBody();
  }
}

template <class Body, class... T>
using BodyResult = decltype(call_body(std::declval<Body&>(), std::declval<Flow>(), std::declval<Dataset<T>>()...));

/// The element type of a dataset, or void.
template <class Result>
struct ElementOf : std::type_identity<void> {};
template <class T>
struct ElementOf<Dataset<T>> : std::type_identity<T> {};

/// What is wrong with a body's giving Result as the next value of a dataset of T.
template <class T, class Result>
constexpr Mistake state_mistake() {
  using Next = typename ElementOf<Result>::type;
  if constexpr (borrowing_mistake<T>() != Mistake::None) {
    return borrowing_mistake<T>();
  } else if constexpr (std::is_same_v<Result, UncallableBody>) {
    return Mistake::LoopBody;
  } else if constexpr (!std::is_void_v<Next> && !Element<Next>) {
    return Mistake::Reported;
  } else {
    return unless(std::is_same_v<Owned<Next>, T>, Mistake::LoopState);
  }
}

/// A body's result as a state and a convergence set. One dataset is both.
template <class Result>
struct Halves {
  using State = Result;
  using Convergence = Result;
  static std::pair<Result, Result> of(const Result& result) { return {result, result}; }
};
template <class A, class B>
struct Halves<std::pair<A, B>> {
  using State = A;
  using Convergence = B;
  static std::pair<A, B> of(const std::pair<A, B>& result) { return result; }
};
template <>
struct Halves<void> {
  using State = void;
  using Convergence = void;
};

template <class T, class Body>
Dataset<T> repeat(const Dataset<T>& initial, int64_t iterations, Body& body) {
  constexpr Mistake kMistake = state_mistake<T, BodyResult<Body, T>>();
  if constexpr (kMistake != Mistake::None) {
    return reject<kMistake, T>();
  } else {
    const auto iterate = [&](const std::vector<Flow>& variables, const Flow& iteration) {
      return std::vector<Flow>{detail::owned(call_body(body, iteration, Dataset<T>(variables[0]))).flow()};
    };
    return Dataset<T>(steps::loop({{initial.flow()}, iterate, iterations, std::nullopt}));
  }
}

template <class T, class Body, class F, class... Args>
Dataset<T> do_while(const Dataset<T>& initial, Body& body, F condition, std::optional<int64_t> max_iterations,
                    Args... args) {
  using Parts = Halves<BodyResult<Body, T>>;
  using C = Owned<typename ElementOf<typename Parts::Convergence>::type>;
  constexpr Mistake kMistake =
      first_of({state_mistake<T, typename Parts::State>(), unless(!std::is_void_v<C>, Mistake::LoopState)});
  if constexpr (kMistake != Mistake::None) {
    return reject<kMistake, T>();
  } else if constexpr (condition_mistake<C, F, Args...>() != Mistake::None) {
    return reject<condition_mistake<C, F, Args...>(), T>();
  } else {
    const auto iterate = [&](const std::vector<Flow>& variables, const Flow& iteration) {
      const auto [state, convergence] = Parts::of(call_body(body, iteration, Dataset<T>(variables[0])));
      return std::vector<Flow>{detail::owned(state).flow(),
                               guard_of<C>(detail::owned(convergence).flow(), condition, args...)};
    };
    return Dataset<T>(steps::loop({{initial.flow(), open_guard(initial.flow())}, iterate, max_iterations, 1}));
  }
}

template <class T, class C, class Body, class F, class... Args>
Dataset<T> loop(const Dataset<T>& initial, const Dataset<C>& convergence, Body& body, F condition,
                std::optional<int64_t> max_iterations, Args... args) {
  using Result = BodyResult<Body, T, C>;
  using Parts = Halves<Result>;
  constexpr Mistake kMistake =
      first_of({kInputMistake<T, C>, state_mistake<T, typename Parts::State>(),
                state_mistake<C, typename Parts::Convergence>(), unless(kIsPair<Result>, Mistake::LoopState)});
  if constexpr (kMistake != Mistake::None) {
    return reject<kMistake, T>();
  } else if constexpr (condition_mistake<C, F, Args...>() != Mistake::None) {
    return reject<condition_mistake<C, F, Args...>(), T>();
  } else {
    const auto variables_of = [&](const Dataset<T>& state, const Dataset<C>& criterion) {
      return std::vector<Flow>{state.flow(), criterion.flow(), guard_of<C>(criterion.flow(), condition, args...)};
    };
    const auto iterate = [&](const std::vector<Flow>& variables, const Flow& iteration) {
      const auto [state, criterion] = call_body(body, iteration, Dataset<T>(variables[0]), Dataset<C>(variables[1]));
      return variables_of(detail::owned(state), detail::owned(criterion));
    };
    return Dataset<T>(steps::loop({variables_of(initial, convergence), iterate, max_iterations, 2}));
  }
}

}  // namespace detail
}  // namespace DALANG_API dalang
