#pragma once

#include <condition_variable>
#include <deque>

#include "dalang/platform/storage.h"
#include "executor/wait_clock.h"

namespace dalang {

/// Batches on their way to one consumer. Many threads may use it.
class StreamBuffer {
 public:
  StreamBuffer(std::vector<Field> fields, Storage storage, size_t capacity)
      : store_(std::move(fields), std::move(storage)), capacity_(capacity) {}

  /// If it `may_wait`, it does so while the queue is full or the memory budget is used up. Throws Cancelled.
  void push(const Batch& batch, bool may_wait, const std::stop_token& stop, WaitClock& clock);
  /// Says that the producer ended well. Without it, a consumer never sees the end.
  void finish();
  /// Throws Cancelled.
  std::optional<Batch> pop(const std::stop_token& stop, WaitClock& clock);
  /// While unbounded, push() spills instead of waiting.
  void set_unbounded(bool unbounded);
  /// Frees the batches that nobody will read.
  void clear();

 private:
  BatchStore store_;
  size_t capacity_;
  std::mutex mutex_;
  std::condition_variable_any has_room_;
  std::condition_variable_any has_batch_;
  std::deque<StoredBatch> queue_;
  bool unbounded_ = false;
  bool finished_ = false;
};

}  // namespace dalang
