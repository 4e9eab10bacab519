// Datasets as sets.
#pragma once

#include "dalang/dataflow/key_table.h"
#include "dalang/dataflow/transforms.h"

namespace DALANG_API dalang {
namespace detail {

/// T may have views. Only a new element is copied.
template <class T>
class Deduplicator final : public native::Accumulator {
 public:
  void add(size_t /*input*/, const Elements& elements, native::Broadcasts /*broadcasts*/) override {
    const auto make = [](auto& item) { return dalang::to_owned(pass_on(item)); };
    const auto skip = [](const Owned<T>& /*entry*/, const T& /*item*/) {};
    visit_elements<T>(elements, [&](auto items) { table_.template merge<KeyIsWhole>(items, make, skip); });
  }
  size_t bytes() const override { return table_.bytes(); }
  void drain(native::Broadcasts /*broadcasts*/, native::Receiver& out) override { table_.drain_to(out); }

 private:
  KeyTable<Owned<T>, KeyIsWhole> table_;
};

template <class T>
auto distinct(const Dataset<T>& input) {
  if constexpr (keeping_mistake<T>() != Mistake::None) {
    return reject<keeping_mistake<T>(), T>();
  } else {
    using Kept = Owned<T>;
    const auto kernel = [] {
      return make_kernel(native::Accumulate{factory<native::Accumulator, Deduplicator<T>>(),
                                            &element_type<Kept>(),
                                            {&hash_keys<Kept, KeyIsWhole>},
                                            factory<native::Accumulator, Deduplicator<Kept>>()},
                         {&element_type<T>()}, element_type<Kept>());
    };
    return Dataset<Kept>(add_named("distinct", recipe(kernel), {input.flow()}));
  }
}

/// The inputs that an element was in, a bit for each.
enum class FoundIn : uint8_t { FirstOnly = 1, Both = 3 };

template <class T, FoundIn kWanted>
class SetComparer final : public native::Accumulator {
 public:
  void add(size_t input, const Elements& elements, native::Broadcasts /*broadcasts*/) override {
    const auto bit = static_cast<uint8_t>(1 << input);
    const auto make = [bit](auto& item) { return Entry(pass_on(item), bit); };
    const auto mark = [bit](Entry& entry, const T& /*item*/) { entry.second |= bit; };
    visit_elements<T>(elements, [&](auto items) { table_.template merge<KeyIsWhole>(items, make, mark); });
  }

  size_t bytes() const override { return table_.bytes(); }

  void drain(native::Broadcasts /*broadcasts*/, native::Receiver& out) override {
    table_.drain([&](std::span<Entry> entries) {
      const BlockMemory<T> memory;
      BlockWriter<T> writer(memory, out);
      for (Entry& entry : entries) {
        if (entry.second == static_cast<uint8_t>(kWanted)) writer.emplace(std::move(entry.first));
      }
      writer.flush();
    });
  }

 private:
  using Entry = std::pair<T, uint8_t>;

  KeyTable<Entry, KeyIsFirst> table_;
};

template <FoundIn kWanted, class T>
auto compare_sets(std::string_view name, const Dataset<T>& first, const Dataset<T>& second) {
  if constexpr (keeping_mistake<T>() != Mistake::None) {
    return reject<keeping_mistake<T>(), T>();
  } else {
    using Kept = Owned<T>;
    const auto kernel = [] {
      const native::Hasher hash = &hash_keys<Kept, KeyIsWhole>;
      const ElementType& type = element_type<Kept>();
      const auto make = factory<native::Accumulator, SetComparer<Kept, kWanted>>();
      return make_kernel(native::Accumulate{nullptr, nullptr, {hash, hash}, make}, {&type, &type}, type);
    };
    return Dataset<Kept>(add_named(name, recipe(kernel), {detail::owned(first).flow(), detail::owned(second).flow()}));
  }
}

template <class T>
auto intersect(const Dataset<T>& first, const Dataset<T>& second) {
  return compare_sets<FoundIn::Both>("intersect", first, second);
}

template <class T>
auto difference(const Dataset<T>& first, const Dataset<T>& second) {
  return compare_sets<FoundIn::FirstOnly>("difference", first, second);
}

template <class T>
Dataset<T> union_all(const Dataset<T>& first, const Dataset<T>& second) {
  if constexpr (!Element<T>) {
    return reject<Mistake::Reported, T>();
  } else {
    return Dataset<T>(add_union(first.flow(), second.flow(), element_type<T>()));
  }
}

}  // namespace detail
}  // namespace DALANG_API dalang
