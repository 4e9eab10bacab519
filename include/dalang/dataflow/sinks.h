// The sinks that hand elements to the program: vectors and callbacks.
#pragma once

#include "dalang/dataflow/sources.h"
#include "dalang/dataflow/subsets.h"

namespace DALANG_API dalang {
namespace detail {

/// A ResultReceiver for objects of one type. Batches that hold such objects reach it as they are.
class ElementReceiver : public ResultReceiver {
 public:
  explicit ElementReceiver(const ElementType& type) : type_(type) {}

  void receive(const std::vector<Field>& fields, BatchReader& batches) final;

 protected:
  virtual void take(const Elements& elements) = 0;

 private:
  const ElementType& type_;
};

template <class T>
class VectorReceiver final : public ElementReceiver {
 public:
  explicit VectorReceiver(const std::shared_ptr<const void>& target)
      : ElementReceiver(element_type<T>()), target_(*static_cast<std::vector<T>*>(const_cast<void*>(target.get()))) {}

  bool restart() override {
    received_.clear();
    return true;
  }
  void commit() override { target_ = std::move(received_); }

 private:
  void take(const Elements& elements) override { append_elements(elements, received_); }

  std::vector<T>& target_;
  std::vector<T> received_;
};

template <class T, class U>
Sink to_vector(const Dataset<T>& input, std::vector<U>& elements) {
  constexpr Mistake kMistake = first_of({keeping_mistake<T>(), unless(std::is_same_v<U, Owned<T>>, Mistake::Vector)});
  if constexpr (kMistake != Mistake::None) {
    return {reject<kMistake, T>().flow(), Output()};
  } else {
    const std::shared_ptr<const void> unowned(std::shared_ptr<const void>(), &elements);
    return {detail::owned(input).flow(), Sink::MakeReceiver(factory<ResultReceiver, VectorReceiver<U>>(unowned))};
  }
}

/// It receives Sent elements, which are either T or own what a T views.
template <class T, class Sent, class F>
class CallbackReceiver final : public ElementReceiver {
 public:
  struct Callback {
    const char* name;
    mutable F function;
  };

  explicit CallbackReceiver(const std::shared_ptr<const void>& callback)
      : ElementReceiver(element_type<Sent>()), callback_(std::static_pointer_cast<const Callback>(callback)) {}

  bool restart() override { return !called_; }

 private:
  void take(const Elements& elements) override {
    called_ = true;
    try {
      if constexpr (std::is_same_v<Sent, T>) {
        visit_elements<T, std::is_invocable_v<F&, T>>(elements, [&](auto items) {
          for (auto& item : items) std::invoke(callback_->function, pass_on(item));
        });
      } else {
        for (const T views : elements.as<const Sent>()) std::invoke(callback_->function, views);
      }
    } catch (...) {
      throw FunctionError(callback_->name);
    }
  }

  std::shared_ptr<const Callback> callback_;
  bool called_ = false;
};

template <class T, class F>
Sink to_callback(const char* name, const Dataset<T>& input, F callback) {
  if constexpr (!Element<T>) {
    return {reject<Mistake::Reported, T>().flow(), Output()};
  } else if constexpr (!std::is_invocable_v<F&, const T&>) {
    return {reject<Mistake::Parameters, T>().flow(), Output()};
  } else {
    // Views leave their stage as Arrow columns, whose text must be UTF-8. Strings may hold any bytes.
    constexpr bool kOwns = Ownable<T> && std::is_convertible_v<const Owned<T>&, T>;
    using Receiver = CallbackReceiver<T, std::conditional_t<kOwns, Owned<T>, T>, F>;
    using Callback = typename Receiver::Callback;
    const auto state = std::make_shared<const Callback>(Callback{name, std::move(callback)});
    Sink sink{input.flow(), Sink::MakeReceiver(factory<ResultReceiver, Receiver>(state))};
    if constexpr (kOwns) sink.rows = detail::owned(input).flow();
    return sink;
  }
}

template <class T>
auto collect(const Dataset<T>& input) {
  if constexpr (keeping_mistake<T>() != Mistake::None) {
    return Invalid<T>(reject<keeping_mistake<T>(), T>());
  } else {
    std::vector<Owned<T>> elements;
    detail::to_vector(input, elements).job().run();
    return elements;
  }
}

template <class T>
std::vector<T> collect_as(const Flow& rows) {
  if constexpr (kBorrows<T>) {
    return Invalid<T>(reject<Mistake::Borrows, T>());
  } else {
    return detail::collect(detail::cast<T>(rows));
  }
}

template <class T>
auto single(const Dataset<T>& input) {
  if constexpr (keeping_mistake<T>() != Mistake::None) {
    return Invalid<T>(reject<keeping_mistake<T>(), T>());
  } else {
    auto elements = detail::collect(detail::limit(input, 2));
    if (elements.empty()) throw DataError("single: the dataset has no element");
    if (elements.size() > 1) throw DataError("single: the dataset has more than one element");
    return Owned<T>(std::move(elements[0]));
  }
}

template <class T>
void write_text(const Dataset<T>& input, const std::filesystem::path& path) {
  constexpr Mistake kMistake = first_of({kInputMistake<T>, unless(kForm<T> == Form::Text, Mistake::NotText)});
  if constexpr (kMistake != Mistake::None) {
    reject<kMistake, T>();
  } else {
    input.write(path, Format::Text);
  }
}

}  // namespace detail
}  // namespace DALANG_API dalang
