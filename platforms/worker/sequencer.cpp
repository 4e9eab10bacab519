#include "sequencer.h"

#include <utility>

namespace dalang::worker {

void Sequencer::add(uint64_t call, Batch rows) {
  std::unique_lock lock(mutex_);
  Parked& own = parked_[call];
  if (!changed_.wait(lock, stop_, [&] { return call == turn_ ? own.batches.empty() : bytes_ < most_bytes_; })) {
    throw Cancelled();
  }
  bytes_ += rows.bytes();
  own.batches.push_back(std::move(rows));
  pass_on(lock);
}

void Sequencer::end(uint64_t call) {
  std::unique_lock lock(mutex_);
  parked_[call].ended = true;
  pass_on(lock);
}

void Sequencer::pass_on(std::unique_lock<std::mutex>& lock) {
  if (std::exchange(passing_, true)) return;
  for (auto first = parked_.begin(); first != parked_.end() && first->first == turn_; first = parked_.begin()) {
    auto& [batches, ended] = first->second;
    if (batches.empty()) {
      if (!ended) break;
      parked_.erase(first);
      ++turn_;
      changed_.notify_all();
      continue;
    }
    Batch rows = std::move(batches.front());
    batches.pop_front();
    bytes_ -= rows.bytes();
    changed_.notify_all();
    lock.unlock();
    give_(std::move(rows));
    lock.lock();
  }
  passing_ = false;
}

}  // namespace dalang::worker
