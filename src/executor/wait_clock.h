#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>

namespace dalang {

/// Adds up the time for which at least one of a stage's threads waits for another stage.
class WaitClock {
 public:
  /// As condition_variable_any::wait. It costs nothing more when `ready` holds at once.
  template <class Ready>
  void wait(std::condition_variable_any& changed, std::unique_lock<std::mutex>& lock, const std::stop_token& stop,
            const Ready& ready) {
    if (ready()) return;
    count(1);
    changed.wait(lock, stop, ready);
    count(-1);
  }

  double ms() const {
    const std::scoped_lock lock(mutex_);
    const auto total = waiting_ > 0 ? total_ + (std::chrono::steady_clock::now() - since_) : total_;
    return std::chrono::duration<double, std::milli>(total).count();
  }

 private:
  void count(int more) {
    const std::scoped_lock lock(mutex_);
    const auto now = std::chrono::steady_clock::now();
    if (waiting_ > 0) total_ += now - since_;
    since_ = now;
    waiting_ += more;
  }

  mutable std::mutex mutex_;
  int waiting_ = 0;
  std::chrono::steady_clock::time_point since_;
  std::chrono::steady_clock::duration total_{};
};

}  // namespace dalang
