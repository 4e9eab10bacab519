// Kernels from functions, for a plugin's operators. For other shapes, implement the interfaces of kernel.h.
//
// The fields that the operator reads must be exactly those of the kernel's input type, and its own fields those of
// Out: see element_type(). Many threads call the function at once, and what it throws becomes a FunctionError.
#pragma once

#include <unordered_map>

#include "dalang/dataflow/compare.h"
#include "dalang/dataflow/emit.h"

namespace DALANG_API dalang {
namespace detail {

template <class In, class Out, class F>
class EachElement final : public native::Transformer {
 public:
  explicit EachElement(std::shared_ptr<const F> function) : function_(std::move(function)) {}

  void push(const Elements& elements, native::Broadcasts /*broadcasts*/, native::Receiver& out) override {
    BlockWriter<Out> writer(block_, out);
    Emit<Out> emit(writer);
    for (const In& element : elements.as<const In>()) (*function_)(element, emit);
    writer.flush();
  }

 private:
  std::shared_ptr<const F> function_;
  BlockMemory<Out> block_;
};

template <class Key, class Item, class Out, class F>
class EachGroup final : public native::Accumulator {
 public:
  using Pair = std::pair<Key, Item>;

  explicit EachGroup(std::shared_ptr<const F> function) : function_(std::move(function)) {}

  static void hash_keys(const Elements& elements, uint64_t* hashes) {
    for (const Pair& pair : elements.as<const Pair>()) *hashes++ = hash_value(pair.first);
  }

  void add(size_t /*input*/, const Elements& elements, native::Broadcasts /*broadcasts*/) override {
    element_bytes_ += element_type<Pair>().bytes(elements);
    for (const auto& [key, item] : elements.as<const Pair>()) groups_[key].push_back(item);
  }

  size_t bytes() const override { return element_bytes_ + groups_.size() * kGroupBytes; }

  void drain(native::Broadcasts /*broadcasts*/, native::Receiver& out) override {
    Groups groups = std::exchange(groups_, {});
    element_bytes_ = 0;
    const BlockMemory<Out> block;
    BlockWriter<Out> writer(block, out);
    Emit<Out> emit(writer);
    for (auto& [key, items] : groups) (*function_)(key, items, emit);
    writer.flush();
  }

 private:
  struct ByValue {
    size_t operator()(const Key& key) const { return hash_value(key); }
    bool operator()(const Key& a, const Key& b) const { return equal_values(a, b); }
  };
  using Groups = std::unordered_map<Key, std::vector<Item>, ByValue, ByValue>;
  /// The map's node and bucket, and what the allocator adds to the node and the vector.
  static constexpr size_t kGroupBytes = sizeof(typename Groups::value_type) + 56;

  std::shared_ptr<const F> function_;
  Groups groups_;
  size_t element_bytes_ = 0;
};

/// What Kernel::cost_ns is for these kernels, with a light function. A plugin may set its own.
constexpr double kEachElementNs = 5;
constexpr double kEachGroupNs = 60;

}  // namespace detail

namespace native {

/// Calls `function(const In&, Emit<Out>&)` for each element, in order.
template <Element In, Element Out, std::invocable<const In&, Emit<Out>&> F>
Kernel flat_map_kernel(F function) {
  Kernel kernel;
  kernel.body = Transform{[shared = std::make_shared<const F>(std::move(function))] {
    return std::make_unique<detail::EachElement<In, Out, F>>(shared);
  }};
  kernel.inputs = {&element_type<In>()};
  kernel.output = &element_type<Out>();
  kernel.cost_ns = detail::kEachElementNs;
  kernel.calls_function = true;
  return kernel;
}

/// Reads two fields, as a `pair<Key, Item>`, and calls `function(const Key&, std::vector<Item>&, Emit<Out>&)` for each
/// key. Keys compare as in GROUP BY, and the items come in any order. One key's items must fit in memory.
template <Element Key, Element Item, Element Out, std::invocable<const Key&, std::vector<Item>&, Emit<Out>&> F>
Kernel group_kernel(F function) {
  using Grouper = detail::EachGroup<Key, Item, Out, F>;
  static_assert(!kBorrows<typename Grouper::Pair>, "dalang: a group keeps its elements, so they cannot have views");
  Kernel kernel;
  kernel.body = Accumulate{
      .hashers = {&Grouper::hash_keys},
      .make = [shared = std::make_shared<const F>(std::move(function))] { return std::make_unique<Grouper>(shared); }};
  kernel.inputs = {&element_type<typename Grouper::Pair>()};
  kernel.output = &element_type<Out>();
  kernel.cost_ns = detail::kEachGroupNs;
  kernel.calls_function = true;
  return kernel;
}

}  // namespace native
}  // namespace DALANG_API dalang
