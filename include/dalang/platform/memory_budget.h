#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "dalang/export.h"

namespace DALANG_API dalang {

/// The bytes that all channels and native operators of a context may hold together. Many threads may use it.
class MemoryBudget {
  struct Release {
    int64_t bytes;
    void operator()(MemoryBudget* budget) const { budget->used_ -= bytes; }
  };

 public:
  /// Gives its bytes back when it is destroyed.
  using Reservation = std::unique_ptr<MemoryBudget, Release>;

  explicit MemoryBudget(int64_t limit) : limit_(limit) {}

  /// Succeeds even past the limit.
  Reservation reserve(size_t bytes) {
    used_ += static_cast<int64_t>(bytes);
    return {this, Release{static_cast<int64_t>(bytes)}};
  }
  /// Null when the bytes do not fit.
  Reservation try_reserve(size_t bytes) {
    auto reservation = reserve(bytes);
    if (used_ > limit_) reservation.reset();
    return reservation;
  }
  int64_t used() const { return used_; }
  int64_t limit() const { return limit_; }

 private:
  int64_t limit_;
  std::atomic<int64_t> used_ = 0;
};

}  // namespace DALANG_API dalang
