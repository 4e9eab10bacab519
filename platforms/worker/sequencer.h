#pragma once

#include <condition_variable>
#include <deque>

#include "dalang/worker/function.h"

namespace dalang::worker {

/// Passes on the rows of calls that run side by side, in the order of their numbers. Many threads may use it.
class Sequencer {
 public:
  Sequencer(const Chain::Give& give, size_t most_bytes, std::stop_token stop)
      : give_(give), most_bytes_(most_bytes), stop_(std::move(stop)) {}

  /// Waits while too much is ahead of its turn. Throws Cancelled, and lets pass what `give` throws.
  void add(uint64_t call, Batch rows);
  void end(uint64_t call);

 private:
  struct Parked {
    std::deque<Batch> batches;
    bool ended = false;
  };

  void pass_on(std::unique_lock<std::mutex>& lock);

  const Chain::Give& give_;
  const size_t most_bytes_;
  const std::stop_token stop_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::map<uint64_t, Parked> parked_;
  size_t bytes_ = 0;
  uint64_t turn_ = 0;
  bool passing_ = false;  ///< Whether a thread is in pass_on(), and so will see what others add.
};

}  // namespace dalang::worker
