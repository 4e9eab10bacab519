// The two forms that a stage's output has in this process. Many threads may use each.
#pragma once

#include <condition_variable>
#include <deque>

#include "executor/batch_store.h"

namespace dalang {

/// Batches on their way to one consumer.
class StreamBuffer {
 public:
  StreamBuffer(BatchStore& store, size_t capacity) : store_(store), capacity_(capacity) {}

  /// Waits while the queue is full or the memory budget is used up. Throws Cancelled.
  void push(const Batch& batch, const std::stop_token& stop);
  /// Says that the producer ended well. Without it, a consumer never sees the end.
  void finish();
  /// Throws Cancelled.
  std::optional<Batch> pop(const std::stop_token& stop);
  /// While unbounded, push() spills instead of waiting.
  void set_unbounded(bool unbounded);
  /// Frees the batches that nobody will read.
  void clear();

 private:
  BatchStore& store_;
  size_t capacity_;
  std::mutex mutex_;
  std::condition_variable_any has_room_;
  std::condition_variable_any has_batch_;
  std::deque<StoredBatch> queue_;
  bool unbounded_ = false;
  bool finished_ = false;
};

/// A whole output, which is read only once it is complete, by any number of readers.
class HeldBuffer {
 public:
  explicit HeldBuffer(BatchStore& store) : store_(store) {}

  void push(const Batch& batch);
  /// Nothing past the end.
  std::optional<Batch> at(size_t index) const;
  /// Frees the batches once the last reader has ended.
  void clear();

 private:
  BatchStore& store_;
  std::mutex mutex_;
  std::vector<StoredBatch> batches_;
};

}  // namespace dalang
