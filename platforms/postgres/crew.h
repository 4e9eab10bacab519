// One stage's work on several connections at once.
#pragma once

#include <algorithm>
#include <atomic>
#include <thread>

#include "pool.h"

namespace dalang::postgres {

/// The most connections that are of use to one stage.
inline size_t most_connections(const Source& source) {
  return std::max<size_t>(std::min(source.threads, source.max_connections), 1);
}

/// The first failure stops all of its tasks. Each gives its connection back as soon as it ends.
class Crew {
 public:
  using Task = std::function<void(Connection&, const Patience&)>;

  explicit Crew(const std::stop_token& stop) : pass_on_(stop, [this] { stop_.request_stop(); }) {}
  Crew(const Crew&) = delete;
  ~Crew() { stop_.request_stop(); }

  /// Starts a task on a thread of its own.
  void add(Lease lease, Task task) {
    threads_.emplace_back([this, task = std::move(task)](Lease own) { work(std::move(own), task); }, std::move(lease));
  }

  /// Runs a task on this thread, which may add others. Then waits for all, and throws the first failure.
  void finish(Lease lease, const Task& task) {
    work(std::move(lease), task);
    threads_.clear();
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  void work(Lease lease, const Task& task) {
    try {
      task(*lease, {stop_.get_token()});
    } catch (...) {
      // The first failure is the cause of the others.
      if (!failed_.exchange(true)) failure_ = std::current_exception();
      stop_.request_stop();
    }
  }

  std::stop_source stop_;
  std::stop_callback<std::function<void()>> pass_on_;
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;
  std::vector<std::jthread> threads_;
};

}  // namespace dalang::postgres
