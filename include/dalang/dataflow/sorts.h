// sort and top_k.
#pragma once

#include "dalang/dataflow/key_table.h"
#include "dalang/dataflow/transforms.h"

namespace DALANG_API dalang {

/// Ascending puts NaN after all numbers, and an empty optional last. Descending is exactly the reverse.
enum class SortOrder : uint8_t { Ascending, Descending };

namespace detail {

/// The direction is a value, which is always predicted, so that a sort is compiled once.
template <class T, class Key>
struct Precedes {
  bool descending;

  bool operator()(const T& a, const T& b) const {
    return descending ? detail::less_values(Key::of(b), Key::of(a)) : detail::less_values(Key::of(a), Key::of(b));
  }
  bool operator()(const void* a, const void* b) const {
    return (*this)(*static_cast<const T*>(a), *static_cast<const T*>(b));
  }
};

template <class Key, class T>
Dataset<T> arrange(std::string_view name, const Dataset<T>& input, SortOrder order) {
  const Precedes<T, Key> precedes{order == SortOrder::Descending};
  const auto sort = [precedes](const Elements& elements) {
    T* const first = static_cast<T*>(elements.data);
    std::stable_sort(first, first + elements.size, precedes);
  };
  auto kernel = make_kernel(native::Arrange{sort, precedes}, {&element_type<T>()}, element_type<T>());
  return Dataset<T>(add_sort(name, std::move(kernel), input.flow(), precedes.descending));
}

template <class T>
auto sort(const Dataset<T>& input, SortOrder order) {
  if constexpr (keeping_mistake<T>() != Mistake::None) {
    return reject<keeping_mistake<T>(), T>();
  } else {
    return arrange<KeyIsWhole>("sort", detail::owned(input), order);
  }
}

template <class Pair>
auto sort_by(const Dataset<Pair>& keyed, SortOrder order) {
  if constexpr (keeping_mistake<Pair>() != Mistake::None) {
    return reject<keeping_mistake<Pair>(), Pair>();
  } else {
    return side<1>(arrange<KeyIsFirst>("sort_by", detail::owned(keyed), order));
  }
}

/// Keeps the elements that come first in a heap. Its root is the last of them, which most others lose to at once.
template <class T, class Key>
class TopKeeper final : public native::Accumulator {
 public:
  explicit TopKeeper(const std::shared_ptr<const void>& spec)
      : count_(static_cast<const TopSpec*>(spec.get())->count),
        precedes_{static_cast<const TopSpec*>(spec.get())->descending} {}

  void add(size_t /*input*/, const Elements& elements, native::Broadcasts /*broadcasts*/) override {
    if (count_ == 0) return;
    visit_elements<T>(elements, [&](auto items) {
      for (auto& item : items) {
        if (heap_.size() < count_ || precedes_(item, heap_[0])) insert(pass_on(item));
      }
    });
  }

  /// Draining it would free nothing: the same elements would be kept further on.
  size_t bytes() const override { return 0; }

  void drain(native::Broadcasts /*broadcasts*/, native::Receiver& out) override {
    if (heap_.empty()) return;
    TypedBuffer<T> top = std::move(heap_);
    std::sort_heap(top.begin(), top.end(), precedes_);
    out.push(top.elements());
  }

 private:
  void insert(T element) {
    if (heap_.size() == count_) {
      std::pop_heap(heap_.begin(), heap_.end(), precedes_);
      heap_.truncate(count_ - 1);
    }
    heap_.push_back(std::move(element));
    std::push_heap(heap_.begin(), heap_.end(), precedes_);
  }

  size_t count_;
  Precedes<T, Key> precedes_;
  TypedBuffer<T> heap_;
};

template <class Key, class T>
Dataset<T> keep_top(const Dataset<T>& input, int64_t count, SortOrder order) {
  const auto kernel = [](std::string_view payload) {
    const auto make = factory<native::Accumulator, TopKeeper<T, Key>>(top_spec(payload));
    const ElementType& type = element_type<T>();
    return make_kernel(native::Accumulate{make, &type, {}, make}, {&type}, type);
  };
  return Dataset<T>(
      add_top_k(recipe(kernel), input.flow(), count, order == SortOrder::Descending, std::is_same_v<Key, KeyIsFirst>));
}

template <class T>
auto top_k(const Dataset<T>& input, int64_t count, SortOrder order) {
  if constexpr (keeping_mistake<T>() != Mistake::None) {
    return reject<keeping_mistake<T>(), T>();
  } else {
    return keep_top<KeyIsWhole>(detail::owned(input), count, order);
  }
}

template <class Pair>
auto top_k_by(const Dataset<Pair>& keyed, int64_t count, SortOrder order) {
  if constexpr (keeping_mistake<Pair>() != Mistake::None) {
    return reject<keeping_mistake<Pair>(), Pair>();
  } else {
    return side<1>(keep_top<KeyIsFirst>(detail::owned(keyed), count, order));
  }
}

}  // namespace detail
}  // namespace DALANG_API dalang
