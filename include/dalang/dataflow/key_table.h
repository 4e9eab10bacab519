// The hash table of the keyed operators. Its entries lie side by side in the order of arrival, apart from a small
// index. So frequent keys share cache lines, growing never hashes a key again, and the entries are passed on in place.
#pragma once

#include "dalang/dataflow/compare.h"
#include "dalang/dataflow/emit.h"

namespace DALANG_API dalang {
namespace detail {

/// Finds entries' positions by their keys' tags, with linear probing.
class KeyIndex {
 public:
  struct Slot {
    uint32_t tag = 0;  ///< 0 in a free slot.
    uint32_t entry = 0;
  };

  KeyIndex();

  /// Calls `visit(item, slot, tag)` for each item. The slot is that of the entry with the item's key, or else free, and
  /// then `visit` may fill it. `entries()` gives the array of entries, which may move meanwhile.
  template <class ItemKey, class EntryKey, class Item, class Entries, class Visit>
  void look_up(std::span<Item> items, const Entries& entries, const Visit& visit) const {
    constexpr size_t kRun = 64;
    std::array<uint32_t, kRun> tags;
    for (size_t first = 0; first < items.size(); first += kRun) {
      Item* const run = items.data() + first;
      const size_t count = std::min(kRun, items.size() - first);
      for (size_t i = 0; i < count; ++i) tags[i] = tag_of(ItemKey::of(run[i]));
      if (size_ > kCachedEntries) prefetch({tags.data(), count}, entries(), sizeof(*entries()));
      for (size_t i = 0; i < count; ++i) {
        const Slot* slot = home(tags[i]);
        while (slot->tag == tags[i] ? !detail::equal_values(EntryKey::of(entries()[slot->entry]), ItemKey::of(run[i]))
                                    : slot->tag != 0) {
          slot = after(slot);
        }
        visit(run[i], *slot, tags[i]);
      }
    }
  }

  /// Fills a free slot that look_up() gave, and may move all slots. Throws DataError when there are too many.
  void fill(const Slot& slot, uint32_t tag, size_t entry) {
    point(slot, entry).tag = tag;
    if (++size_ > most_) grow();
  }
  /// Makes a slot that look_up() gave refer to another entry.
  Slot& point(const Slot& slot, size_t entry) {
    Slot& changed = slots_[static_cast<size_t>(&slot - slots_.data())];
    changed.entry = static_cast<uint32_t>(entry);
    return changed;
  }

  size_t bytes() const { return size_ == 0 ? 0 : slots_.size() * sizeof(Slot); }
  /// It keeps its memory only if that is small.
  void clear();

 private:
  static constexpr size_t kCachedEntries = 2048;

  /// The keys of one partition agree in some bits of hash_value(), so a tag is mixed in another way.
  template <class Key>
  [[gnu::always_inline]] static uint32_t tag_of(const Key& key) {
    uint64_t bits = 0;
    if constexpr (std::is_integral_v<Key> || std::is_enum_v<Key>) {
      // The golden ratio spreads small numbers with no collision at all. The shift breaks up the strides of large ones.
      bits = static_cast<uint64_t>(key);
      bits ^= bits >> 16;
    } else {
      bits = detail::absorb(kHashSeed, key);
    }
    return static_cast<uint32_t>(bits * kHashMultiplier >> 32) | 1;
  }

  const Slot* home(uint32_t tag) const { return slots_.data() + (tag >> shift_); }
  const Slot* after(const Slot* slot) const { return slot == &slots_.back() ? slots_.data() : slot + 1; }
  void prefetch(std::span<const uint32_t> tags, const void* entries, size_t entry_bytes) const;
  void allocate(unsigned bits);
  void grow();

  std::vector<Slot> slots_;
  size_t size_ = 0;
  size_t most_ = 0;
  uint8_t shift_ = 0;
};

struct KeyIsFirst {
  template <class Pair>
  static const auto& of(const Pair& pair) {
    return pair.first;
  }
};

struct KeyIsWhole {
  template <class T>
  static const T& of(const T& element) {
    return element;
  }
};

/// A native::Hasher.
template <class T, class Key>
void hash_keys(const Elements& elements, uint64_t* hashes) {
  for (const T& element : elements.as<const T>()) *hashes++ = detail::hash_value(Key::of(element));
}

template <class Entry, class EntryKey>
class KeyTable {
 public:
  /// Calls `update(entry, item)` for each item whose key has an entry, and else adds the entry `make(item)`.
  template <class ItemKey, class Item, class Make, class Update>
  void merge(std::span<Item> items, const Make& make, const Update& update) {
    const auto visit = [&](Item& item, const KeyIndex::Slot& slot, uint32_t tag) {
      if (slot.tag != 0) [[likely]] {
        update(entries_[slot.entry], item);
      } else {
        add(make(item), slot, tag);
      }
    };
    index_.look_up<ItemKey, EntryKey>(items, [&] { return entries_.data(); }, visit);
  }

  /// Tells it that its entries may have come to own so much more memory. It counts again whenever such guesses have
  /// doubled its size, which takes constant time for each byte.
  void note_growth(size_t bytes) {
    guessed_bytes_ += bytes;
    if (guessed_bytes_ <= owned_bytes_ + entries_.size() * sizeof(Entry)) return;
    guessed_bytes_ = owned_bytes_ = 0;
    for (const Entry& entry : entries_) owned_bytes_ += detail::heap_bytes(entry);
  }

  size_t bytes() const {
    const size_t entry_bytes = entries_.empty() ? 0 : entries_.capacity() * sizeof(Entry);
    return entry_bytes + index_.bytes() + owned_bytes_ + guessed_bytes_;
  }

  /// Gives `take` a span of all the entries, if there are any, and is then empty.
  template <class Take>
  void drain(const Take& take) {
    if (entries_.empty()) return;
    const AtExit forget{[this] { clear(); }};
    index_.clear();
    take(std::span<Entry>(entries_.data(), entries_.size()));
  }
  void drain_to(native::Receiver& out) {
    drain([&](std::span<Entry> entries) { out.push({entries.data(), entries.size(), true}); });
  }

 private:
  [[gnu::noinline]] void add(Entry&& entry, const KeyIndex::Slot& slot, uint32_t tag) {
    owned_bytes_ += detail::heap_bytes(entry);
    entries_.push_back(std::move(entry));
    index_.fill(slot, tag, entries_.size() - 1);
  }

  void clear() {
    constexpr size_t kMostBytesKept = 64 << 10;
    entries_.clear();
    if (entries_.capacity() * sizeof(Entry) > kMostBytesKept) entries_ = {};
    guessed_bytes_ = owned_bytes_ = 0;
  }

  KeyIndex index_;
  TypedBuffer<Entry> entries_;
  size_t owned_bytes_ = 0;
  size_t guessed_bytes_ = 0;
};

}  // namespace detail
}  // namespace DALANG_API dalang
