#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "dalang/error.h"

namespace DALANG_API dalang {

/// A token that stops when another does, or when its time is up.
class TimedStop {
 public:
  TimedStop(std::chrono::milliseconds time, const std::stop_token& other)
      : forward_(other, Stopper{source_}), timer_([source = source_, time](const std::stop_token& ended) {
          std::mutex mutex;
          std::unique_lock lock(mutex);
          std::condition_variable_any().wait_for(lock, ended, std::min(time, kLongest), [] { return false; });
          if (!ended.stop_requested()) Stopper{source}();
        }) {}

  std::stop_token token() const { return source_.get_token(); }

 private:
  /// The clock counts nanoseconds, in which much more would overflow.
  static constexpr std::chrono::milliseconds kLongest = std::chrono::years(100);

  struct Stopper {
    std::stop_source source;
    void operator()() { source.request_stop(); }
  };

  std::stop_source source_;
  std::stop_callback<Stopper> forward_;
  std::jthread timer_;
};

/// The error for work that was stopped by the setting `timeout`, which has that text.
inline TimedOut timed_out(const std::string& timeout) {
  return TimedOut("the job ran past its timeout of " + timeout + ", and was stopped.");
}

}  // namespace DALANG_API dalang
