// Finding a few bytes in text, 64 at a time.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace dalang::duck {

constexpr size_t kMaskBytes = 64;

/// Text that may be read for kMaskBytes past its end.
class PaddedText {
 public:
  char* data() { return bytes_.get(); }
  size_t size() const { return size_; }
  std::string_view view() const { return {bytes_.get(), size_}; }

  /// Keeps what it has. New bytes have no certain value.
  void resize(size_t size) {
    if (size + kMaskBytes > capacity_) {
      capacity_ = size + kMaskBytes;
      auto larger = std::make_unique_for_overwrite<char[]>(capacity_);
      std::copy_n(bytes_.get(), size_, larger.get());
      bytes_ = std::move(larger);
    }
    size_ = size;
    std::memset(bytes_.get() + size, 0, kMaskBytes);
  }

 private:
  std::unique_ptr<char[]> bytes_;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

/// A bit for each of the kMaskBytes from `at` that is one of the three.
inline uint64_t byte_mask(const char* at, char a, char b, char c) {
  uint64_t mask = 0;
#ifdef __SSE2__
  // NOLINTBEGIN(portability-simd-intrinsics): the loop below serves other processors
#pragma GCC unroll 4
  for (size_t i = 0; i < kMaskBytes; i += 16) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(at + i));
    const auto is = [&](char wanted) { return _mm_cmpeq_epi8(bytes, _mm_set1_epi8(wanted)); };
    mask |= static_cast<uint64_t>(_mm_movemask_epi8(_mm_or_si128(_mm_or_si128(is(a), is(b)), is(c)))) << i;
  }
  // NOLINTEND(portability-simd-intrinsics)
#else
  for (size_t i = 0; i < kMaskBytes; ++i) mask |= static_cast<uint64_t>(at[i] == a || at[i] == b || at[i] == c) << i;
#endif
  return mask;
}

/// It remembers the last bytes that it looked at, so it is quickest when asked about ascending places.
class ByteFinder {
 public:
  /// `text` is part of a PaddedText.
  ByteFinder(std::string_view text, char a, char b, char c)
      : base_(text.data()), end_(text.data() + text.size()), mask_(byte_mask(base_, a, b, c)), a_(a), b_(b), c_(c) {}

  /// The first of the three bytes from `at` on, or the end.
  const char* find(const char* at) {
    if (const auto offset = static_cast<size_t>(at - base_); offset < kMaskBytes) {
      if (const uint64_t rest = mask_ >> offset; rest != 0) return std::min(at + std::countr_zero(rest), end_);
      at = base_ + kMaskBytes;
    }
    for (; at < end_; at += kMaskBytes) {
      base_ = at;
      mask_ = byte_mask(at, a_, b_, c_);
      if (mask_ != 0) return std::min(at + std::countr_zero(mask_), end_);
    }
    return end_;
  }

 private:
  const char* base_;
  const char* end_;
  uint64_t mask_;
  char a_;
  char b_;
  char c_;
};

}  // namespace dalang::duck
