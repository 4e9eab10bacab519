// The operators that gather elements into vectors: group, group_by_key and co_group.
#pragma once

#include "dalang/dataflow/key_table.h"
#include "dalang/dataflow/transforms.h"

namespace DALANG_API dalang {
namespace detail {

template <class T>
class Gatherer final : public native::Accumulator {
 public:
  void add(size_t /*input*/, const Elements& elements, native::Broadcasts /*broadcasts*/) override {
    bytes_ += element_type<T>().bytes(elements);
    append_elements(elements, all_);
  }

  size_t bytes() const override { return bytes_; }

  void drain(native::Broadcasts /*broadcasts*/, native::Receiver& out) override {
    std::vector<T> all = std::exchange(all_, {});
    bytes_ = 0;
    out.push({&all, 1, true});
  }

 private:
  std::vector<T> all_;
  size_t bytes_ = 0;
};

template <class T>
auto group(const Dataset<T>& input) {
  if constexpr (keeping_mistake<T>() != Mistake::None) {
    return reject<keeping_mistake<T>(), T>();
  } else {
    using Kept = Owned<T>;
    const auto kernel = [] {
      return make_kernel(native::Accumulate{nullptr, nullptr, {}, factory<native::Accumulator, Gatherer<Kept>>()},
                         {&element_type<Kept>()}, element_type<std::vector<Kept>>());
    };
    return Dataset<std::vector<Kept>>(add_named("group", recipe(kernel), {detail::owned(input).flow()}));
  }
}

/// Adds each Pair's value to the vector `values_of(entry)` of its key's entry.
template <class Pair, class Entry, class ValuesOf>
void add_to_groups(const Elements& elements, KeyTable<Entry, KeyIsFirst>& table, const ValuesOf& values_of) {
  size_t growth = 0;
  const auto make = [&](auto& item) {
    Entry entry(pass_on(item.first), typename Entry::second_type());
    values_of(entry).push_back(pass_on(item.second));
    return entry;
  };
  const auto update = [&](Entry& entry, auto& item) {
    growth += sizeof(item.second) + detail::heap_bytes(item.second);
    values_of(entry).push_back(pass_on(item.second));
  };
  visit_elements<Pair>(elements, [&](auto items) { table.template merge<KeyIsFirst>(items, make, update); });
  table.note_growth(growth);
}

template <class Pair>
class Grouper final : public native::Accumulator {
 public:
  using Entry = std::pair<typename Pair::first_type, std::vector<typename Pair::second_type>>;

  void add(size_t /*input*/, const Elements& elements, native::Broadcasts /*broadcasts*/) override {
    add_to_groups<Pair>(elements, table_, [](Entry& entry) -> auto& { return entry.second; });
  }
  size_t bytes() const override { return table_.bytes(); }
  void drain(native::Broadcasts /*broadcasts*/, native::Receiver& out) override { table_.drain_to(out); }

 private:
  KeyTable<Entry, KeyIsFirst> table_;
};

template <class T>
auto group_by_key(const Dataset<T>& input) {
  constexpr Mistake kMistake = first_of({kPairMistake<T>, keeping_mistake<T>()});
  if constexpr (kMistake != Mistake::None) {
    return reject<kMistake, T>();
  } else {
    using Pair = Owned<T>;
    using Entry = typename Grouper<Pair>::Entry;
    const auto kernel = [] {
      const auto make = factory<native::Accumulator, Grouper<Pair>>();
      return make_kernel(native::Accumulate{nullptr, nullptr, {&hash_keys<Pair, KeyIsFirst>}, make},
                         {&element_type<Pair>()}, element_type<Entry>());
    };
    return Dataset<Entry>(add_named("group_by_key", recipe(kernel), {detail::owned(input).flow()}));
  }
}

/// What is wrong with bringing two datasets of pairs together by their keys.
template <class T, class U>
constexpr Mistake pairing_mistake() {
  constexpr Mistake kMistake = first_of({kPairMistake<T, U>, keeping_mistake<T>(), keeping_mistake<U>()});
  if constexpr (kMistake != Mistake::None) {
    return kMistake;
  } else {
    return unless(std::is_same_v<Owned<typename T::first_type>, Owned<typename U::first_type>>, Mistake::Keys);
  }
}

/// The same for two datasets and their key functions, of which only the first wrong one is reported.
template <class T, class U, class Key, class OtherKey>
inline constexpr Mistake kKeyingMistake =
    first_of({kInputMistake<T, U>, mapping_mistake<T, Key>(), mapping_mistake<U, OtherKey>()});

template <class Left, class Right>
class CoGrouper final : public native::Accumulator {
 public:
  using Entry = std::pair<typename Left::first_type,
                          std::pair<std::vector<typename Left::second_type>, std::vector<typename Right::second_type>>>;

  void add(size_t input, const Elements& elements, native::Broadcasts /*broadcasts*/) override {
    if (input == 0) {
      add_to_groups<Left>(elements, table_, [](Entry& entry) -> auto& { return entry.second.first; });
    } else {
      add_to_groups<Right>(elements, table_, [](Entry& entry) -> auto& { return entry.second.second; });
    }
  }
  size_t bytes() const override { return table_.bytes(); }
  void drain(native::Broadcasts /*broadcasts*/, native::Receiver& out) override { table_.drain_to(out); }

 private:
  KeyTable<Entry, KeyIsFirst> table_;
};

template <class T, class U>
auto co_group(const Dataset<T>& left, const Dataset<U>& right) {
  if constexpr (pairing_mistake<T, U>() != Mistake::None) {
    return reject<pairing_mistake<T, U>(), T>();
  } else {
    using Left = Owned<T>;
    using Right = Owned<U>;
    using Entry = typename CoGrouper<Left, Right>::Entry;
    const auto kernel = [] {
      return make_kernel(native::Accumulate{nullptr,
                                            nullptr,
                                            {&hash_keys<Left, KeyIsFirst>, &hash_keys<Right, KeyIsFirst>},
                                            factory<native::Accumulator, CoGrouper<Left, Right>>()},
                         {&element_type<Left>(), &element_type<Right>()}, element_type<Entry>());
    };
    return Dataset<Entry>(
        add_named("co_group", recipe(kernel), {detail::owned(left).flow(), detail::owned(right).flow()}));
  }
}

template <class T, class U, class F, class G, class... Args>
auto co_group_by(const Dataset<T>& left, const Dataset<U>& right, F key, G other_key, Args... args) {
  constexpr Mistake kMistake = kKeyingMistake<T, U, UserFunction<F, Args...>, UserFunction<G, Args...>>;
  if constexpr (kMistake != Mistake::None) {
    return reject<kMistake, T>();
  } else {
    return detail::co_group(detail::key_by(left, std::move(key), args...),
                            detail::key_by(right, std::move(other_key), args...));
  }
}

}  // namespace detail
}  // namespace DALANG_API dalang
