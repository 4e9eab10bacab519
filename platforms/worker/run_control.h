#pragma once

#include <mutex>

#include "dalang/platform/platform.h"

namespace dalang::worker {

/// Stops all the threads of one run of a fragment when the stage is stopped, or one of them fails.
class RunControl {
 public:
  explicit RunControl(const StageIo& io) : io_(io), forward_(io.stop, [this] { stop_.request_stop(); }) {}

  std::stop_token stop() const { return stop_.get_token(); }
  void cancel() { stop_.request_stop(); }

  /// Runs `work`, and takes what it throws as the run's end.
  template <class Work>
  void guard(const Work& work) noexcept {
    try {
      work();
    } catch (const Cancelled&) {
      cancel();
    } catch (...) {
      fail(std::current_exception());
    }
  }

  /// Throws the first error, or Cancelled, if the run was stopped.
  void check() const {
    if (!stop_.stop_requested()) return;
    const std::scoped_lock lock(mutex_);
    if (error_) std::rethrow_exception(error_);
    throw Cancelled();
  }

 private:
  void fail(const std::exception_ptr& error) {
    {
      const std::scoped_lock lock(mutex_);
      if (error_) return;
      error_ = error;
    }
    // Another thread may be waiting for the stage's input, which only the executor can end.
    if (io_.fail) io_.fail(error);
    cancel();
  }

  const StageIo& io_;
  std::stop_source stop_;
  std::stop_callback<std::function<void()>> forward_;
  mutable std::mutex mutex_;
  std::exception_ptr error_;
};

}  // namespace dalang::worker
