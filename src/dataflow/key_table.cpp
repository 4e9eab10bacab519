#include "dalang/dataflow/key_table.h"

#include "dalang/error.h"

namespace dalang::detail {
namespace {

constexpr unsigned kFewestBits = 8;
/// Up to here the slots fit in the first-level cache, so they are kept sparse: a collision is a mispredicted branch.
constexpr unsigned kMostSparseBits = 12;
/// A tag's lowest bit is always set.
constexpr unsigned kMostBits = 31;
constexpr unsigned kTagBits = 32;

}  // namespace

KeyIndex::KeyIndex() { allocate(kFewestBits); }

void KeyIndex::allocate(unsigned bits) {
  slots_ = std::vector<Slot>(size_t{1} << bits);
  shift_ = static_cast<uint8_t>(kTagBits - bits);
  most_ = bits < kMostSparseBits ? slots_.size() / 8 : slots_.size() / 2;
}

void KeyIndex::grow() {
  const unsigned bits = kTagBits - shift_ + 1;
  if (bits > kMostBits) throw DataError("one partition has more than a billion keys; lower memory.limit");
  KeyIndex grown;
  grown.allocate(bits);
  grown.size_ = size_;
  // Slots are nearly in the order of their tags, so both arrays are walked from start to end.
  for (const Slot& slot : slots_) {
    if (slot.tag == 0) continue;
    const Slot* free = grown.home(slot.tag);
    while (free->tag != 0) free = grown.after(free);
    grown.point(*free, slot.entry).tag = slot.tag;
  }
  *this = std::move(grown);
}

void KeyIndex::clear() {
  if (kTagBits - shift_ > kMostSparseBits) {
    allocate(kFewestBits);
  } else {
    std::ranges::fill(slots_, Slot());
  }
  size_ = 0;
}

void KeyIndex::prefetch(std::span<const uint32_t> tags, const void* entries, size_t entry_bytes) const {
  for (const uint32_t tag : tags) __builtin_prefetch(home(tag));
  for (const uint32_t tag : tags) {
    const char* entry = static_cast<const char*>(entries) + home(tag)->entry * entry_bytes;
    __builtin_prefetch(entry);
    __builtin_prefetch(entry + entry_bytes - 1);
  }
}

}  // namespace dalang::detail
