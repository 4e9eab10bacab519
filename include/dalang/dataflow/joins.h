// Hash joins, and the cross product.
#pragma once

#include <atomic>

#include "dalang/dataflow/groups.h"

namespace DALANG_API dalang {
namespace detail {

enum class JoinType : uint8_t { Inner, Left, Right, Full, Semi, Anti };

/// Whether a join's elements have their key first.
enum class Keys : uint8_t { Kept, Dropped };

constexpr const char* name_of(JoinType type) {
  constexpr std::array kNames = {"join", "left_join", "right_join", "full_join", "semi_join", "anti_join"};
  return kNames[static_cast<size_t>(type)];
}

/// A Matcher's prober, which calls its `probe`.
template <class Matcher>
class Prober final : public native::Transformer {
 public:
  explicit Prober(Matcher& matcher) : matcher_(matcher) {}

  void push(const Elements& elements, native::Broadcasts /*broadcasts*/, native::Receiver& out) override {
    BlockWriter<typename Matcher::Output> writer(memory_, out);
    matcher_.probe(elements, writer);
    writer.flush();
  }

 private:
  Matcher& matcher_;
  BlockMemory<typename Matcher::Output> memory_;
};

template <class Matcher>
std::unique_ptr<native::Matcher> make_matcher(const Elements& right) {
  return std::unique_ptr<native::Matcher>(new Matcher(right));
}

/// A join's right elements, where they lie, in one chain for each key.
template <class Right, class Key>
class Chains {
 public:
  static constexpr uint32_t kEnd = UINT32_MAX;

  explicit Chains(const Elements& right) : items_(right.as<const Right>()) {
    if (right.size >= kEnd) throw DataError("a join cannot hold more than 4 billion elements with one key");
    next_.assign(right.size, kEnd);
    const auto link = [&](const Right& item, const KeyIndex::Slot& slot, uint32_t tag) {
      const auto position = static_cast<size_t>(std::addressof(item) - items_.data());
      if (slot.tag == 0) return index_.fill(slot, tag, position);
      next_[position] = slot.entry;
      index_.point(slot, position);
    };
    index_.look_up<Key, Key>(items_, [&] { return items_.data(); }, link);
  }

  /// Calls `visit(pair, position)` with the start of each pair's chain, or kEnd.
  template <class Pair, class Visit>
  void find(std::span<Pair> pairs, const Visit& visit) const {
    const auto found = [&](Pair& pair, const KeyIndex::Slot& slot, uint32_t /*tag*/) {
      visit(pair, slot.tag != 0 ? slot.entry : kEnd);
    };
    index_.look_up<KeyIsFirst, Key>(pairs, [&] { return items_.data(); }, found);
  }

  uint32_t next(uint32_t position) const { return next_[position]; }
  std::span<const Right> items() const { return items_; }

 private:
  std::span<const Right> items_;
  std::vector<uint32_t> next_;
  KeyIndex index_;
};

/// Inner and outer joins of pairs.
template <class Left, class Right, JoinType kType, Keys kKeys>
class PairMatcher final : public native::Matcher {
  static constexpr bool kAllLeft = kType == JoinType::Left || kType == JoinType::Full;
  static constexpr bool kAllRight = kType == JoinType::Right || kType == JoinType::Full;

  template <class T, bool kMayLack>
  using Side = std::conditional_t<kMayLack, std::optional<typename T::second_type>, typename T::second_type>;
  using Sides = std::pair<Side<Left, kAllRight>, Side<Right, kAllLeft>>;
  using Table = Chains<Right, KeyIsFirst>;

 public:
  using RightKey = KeyIsFirst;
  using Output = std::conditional_t<kKeys == Keys::Kept, std::pair<typename Left::first_type, Sides>, Sides>;

  explicit PairMatcher(const Elements& right) : right_(right), matched_(kAllRight ? right.size : 0) {}

  std::unique_ptr<native::Transformer> prober() override {
    return std::unique_ptr<native::Transformer>(new Prober<PairMatcher>(*this));
  }

  void probe(const Elements& left, BlockWriter<Output>& writer) {
    const auto join = [&](auto& pair, uint32_t position) {
      if (position == Table::kEnd) {
        if constexpr (kAllLeft) write(writer, pass_on(pair.first), pass_on(pair.second), std::nullopt);
        return;
      }
      for (; right_.next(position) != Table::kEnd; position = right_.next(position)) {
        write(writer, std::as_const(pair.first), std::as_const(pair.second), match(position));
      }
      write(writer, pass_on(pair.first), pass_on(pair.second), match(position));
    };
    visit_elements<Left>(left, [&](auto pairs) { right_.find(pairs, join); });
  }

  void finish([[maybe_unused]] native::Receiver& out) override {
    if constexpr (kAllRight) {
      const BlockMemory<Output> memory;
      BlockWriter<Output> writer(memory, out);
      for (size_t i = 0; i < matched_.size(); ++i) {
        const Right& pair = right_.items()[i];
        if (!matched_[i].load(std::memory_order_relaxed)) write(writer, pair.first, std::nullopt, pair.second);
      }
      writer.flush();
    }
  }

 private:
  const auto& match(uint32_t position) {
    if constexpr (kAllRight) {
      // Reading first leaves the cache line shared among the threads.
      std::atomic<bool>& matched = matched_[position];
      if (!matched.load(std::memory_order_relaxed)) matched.store(true, std::memory_order_relaxed);
    }
    return right_.items()[position].second;
  }

  template <class K, class A, class B>
  static void write(BlockWriter<Output>& writer, [[maybe_unused]] K&& key, A&& left, B&& right) {
    if constexpr (kKeys == Keys::Kept) {
      writer.emplace(std::piecewise_construct, std::forward_as_tuple(std::forward<K>(key)),
                     std::forward_as_tuple(std::forward<A>(left), std::forward<B>(right)));
    } else {
      writer.emplace(std::forward<A>(left), std::forward<B>(right));
    }
  }

  const Table right_;
  std::vector<std::atomic<bool>> matched_;
};

/// Semi and anti joins, whose right elements are only keys.
template <class Left, JoinType kType, Keys kKeys>
class KeyMatcher final : public native::Matcher {
  using Table = Chains<typename Left::first_type, KeyIsWhole>;

 public:
  using RightKey = KeyIsWhole;
  using Output = std::conditional_t<kKeys == Keys::Kept, Left, typename Left::second_type>;

  explicit KeyMatcher(const Elements& right) : right_(right) {}

  std::unique_ptr<native::Transformer> prober() override {
    return std::unique_ptr<native::Transformer>(new Prober<KeyMatcher>(*this));
  }

  void probe(const Elements& left, BlockWriter<Output>& writer) const {
    const auto select = [&](auto& pair, uint32_t position) {
      if ((position != Table::kEnd) != (kType == JoinType::Semi)) return;
      if constexpr (kKeys == Keys::Kept) {
        writer.emplace(pass_on(pair));
      } else {
        writer.emplace(pass_on(pair.second));
      }
    };
    visit_elements<Left>(left, [&](auto pairs) { right_.find(pairs, select); });
  }

 private:
  const Table right_;
};

template <class Matcher, class Left, class Right>
Dataset<typename Matcher::Output> add_join(JoinType type, const Dataset<Left>& left, const Dataset<Right>& right) {
  using Output = typename Matcher::Output;
  const auto kernel = [] {
    return make_kernel(native::Match{&hash_keys<Left, KeyIsFirst>, &hash_keys<Right, typename Matcher::RightKey>,
                                     &make_matcher<Matcher>},
                       {&element_type<Left>(), &element_type<Right>()}, element_type<Output>());
  };
  return Dataset<Output>(add_named(name_of(type), recipe(kernel), {left.flow(), right.flow()}));
}

template <JoinType kType, Keys kKeys, class T, class U>
auto join(const Dataset<T>& left, const Dataset<U>& right) {
  if constexpr (pairing_mistake<T, U>() != Mistake::None) {
    return reject<pairing_mistake<T, U>(), T>();
  } else if constexpr (kType == JoinType::Semi || kType == JoinType::Anti) {
    return add_join<KeyMatcher<Owned<T>, kType, kKeys>>(kType, detail::owned(left), detail::owned(side<0>(right)));
  } else {
    return add_join<PairMatcher<Owned<T>, Owned<U>, kType, kKeys>>(kType, detail::owned(left), detail::owned(right));
  }
}

template <JoinType kType, class T, class U, class F, class G, class... Args>
auto join_by(const Dataset<T>& left, const Dataset<U>& right, F key, G other_key, Args... args) {
  constexpr Mistake kMistake = kKeyingMistake<T, U, UserFunction<F, Args...>, UserFunction<G, Args...>>;
  if constexpr (kMistake != Mistake::None) {
    return reject<kMistake, T>();
  } else {
    return detail::join<kType, Keys::Dropped>(detail::key_by(left, std::move(key), args...),
                                              detail::key_by(right, std::move(other_key), args...));
  }
}

template <class Left, class Right>
class CrossMatcher final : public native::Matcher {
 public:
  using Output = std::pair<Left, Right>;

  explicit CrossMatcher(const Elements& right) : right_(right.as<const Right>()) {}

  std::unique_ptr<native::Transformer> prober() override {
    return std::unique_ptr<native::Transformer>(new Prober<CrossMatcher>(*this));
  }

  void probe(const Elements& left, BlockWriter<Output>& writer) const {
    for (const Left& first : left.as<const Left>()) {
      for (const Right& second : right_) writer.emplace(first, second);
    }
  }

 private:
  std::span<const Right> right_;
};

template <class T, class U>
auto cartesian(const Dataset<T>& left, const Dataset<U>& right) {
  constexpr Mistake kMistake = first_of({kInputMistake<T, U>, keeping_mistake<T>(), keeping_mistake<U>()});
  if constexpr (kMistake != Mistake::None) {
    return reject<kMistake, T>();
  } else {
    using Matcher = CrossMatcher<Owned<T>, Owned<U>>;
    using Output = typename Matcher::Output;
    const auto kernel = [] {
      return make_kernel(native::Match{nullptr, nullptr, &make_matcher<Matcher>},
                         {&element_type<Owned<T>>(), &element_type<Owned<U>>()}, element_type<Output>());
    };
    return Dataset<Output>(
        add_named("cartesian", recipe(kernel), {detail::owned(left).flow(), detail::owned(right).flow()}));
  }
}

}  // namespace detail
}  // namespace DALANG_API dalang
