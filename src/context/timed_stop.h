#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace dalang {

/// A token that stops when another does, or when its time is up.
class TimedStop {
 public:
  TimedStop(std::chrono::milliseconds time, const std::stop_token& other)
      : forward_(other, Stopper{source_}), timer_([source = source_, time](const std::stop_token& ended) {
          std::mutex mutex;
          std::unique_lock lock(mutex);
          std::condition_variable_any().wait_for(lock, ended, time, [] { return false; });
          if (!ended.stop_requested()) Stopper{source}();
        }) {}

  std::stop_token token() const { return source_.get_token(); }

 private:
  struct Stopper {
    std::stop_source source;
    void operator()() { source.request_stop(); }
  };

  std::stop_source source_;
  std::stop_callback<Stopper> forward_;
  std::jthread timer_;
};

}  // namespace dalang
