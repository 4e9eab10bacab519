#include "executor/stream_buffer.h"

#include "dalang/error.h"

namespace dalang {

void StreamBuffer::push(const Batch& batch, bool may_wait, const std::stop_token& stop, WaitClock& clock) {
  std::unique_lock lock(mutex_);
  std::optional<StoredBatch> stored;
  clock.wait(has_room_, lock, stop, [&] {
    // An empty queue always takes a batch, so that a stream moves however little memory is left.
    if (queue_.empty()) {
      stored = store_.keep(batch);
    } else if (queue_.size() < capacity_) {
      stored = store_.try_keep(batch);
    }
    return stored || unbounded_ || !may_wait;
  });
  if (stop.stop_requested()) throw Cancelled();
  if (!stored) {
    lock.unlock();
    stored = store_.keep_or_spill(batch);
    lock.lock();
  }
  queue_.push_back(std::move(*stored));
  lock.unlock();
  has_batch_.notify_one();
}

void StreamBuffer::finish() {
  const std::scoped_lock lock(mutex_);
  finished_ = true;
  has_batch_.notify_all();
}

std::optional<Batch> StreamBuffer::pop(const std::stop_token& stop, WaitClock& clock) {
  std::unique_lock lock(mutex_);
  clock.wait(has_batch_, lock, stop, [&] { return finished_ || !queue_.empty(); });
  if (stop.stop_requested()) throw Cancelled();
  if (queue_.empty()) return std::nullopt;
  StoredBatch stored = std::move(queue_.front());
  queue_.pop_front();
  stored.memory.reset();
  lock.unlock();
  has_room_.notify_one();
  return store_.load(stored);
}

void StreamBuffer::set_unbounded(bool unbounded) {
  const std::scoped_lock lock(mutex_);
  unbounded_ = unbounded;
  has_room_.notify_all();
}

void StreamBuffer::clear() {
  const std::scoped_lock lock(mutex_);
  queue_.clear();
}

}  // namespace dalang
