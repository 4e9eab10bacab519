// The threads that a context's native stages share.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>

#include "dalang/error.h"

namespace dalang::native {

/// Tells the threads of one parallel loop to give up.
struct Halt {
  const std::stop_token& stop;
  std::atomic<bool> failed = false;

  void check() const {
    if (failed.load(std::memory_order_relaxed) || stop.stop_requested()) throw Cancelled();
  }
};

/// One step of a parallel loop.
struct Part {
  size_t index = 0;
  /// No other thread in the loop has this number. 0 is the stage's own thread, which alone may wait.
  size_t worker = 0;
  const Halt* halt = nullptr;
};

/// May be empty.
using Idle = std::function<void()>;

/// A stage's thread works through a loop itself, and oneTBB's workers join it when they are free. It never waits for
/// one that has not begun, so a job makes progress even inside a user's function that holds every worker.
class Workers {
 public:
  explicit Workers(size_t threads);
  ~Workers();

  /// The most threads in one loop.
  size_t threads() const;

  /// Calls `body` with the parts below `count`, which start in order. Throws the first exception, once all have ended.
  /// This thread takes the first part. While it waits for others to end the last ones, it calls `idle` now and then.
  template <class Body>
  void for_each(size_t count, bool parallel, const std::stop_token& stop, const Body& body, const Idle& idle) {
    const auto call = [](const void* f, const Part& part) { (*static_cast<const Body*>(f))(part); };
    run(count, parallel, stop, &body, call, idle);
  }

 private:
  using Call = void (*)(const void* body, const Part& part);
  struct Loop;
  struct Board;
  struct Arena;

  void run(size_t count, bool parallel, const std::stop_token& stop, const void* body, Call call, const Idle& idle);

  size_t threads_;
  std::shared_ptr<Board> board_;
  std::once_flag started_;
  std::unique_ptr<Arena> arena_;
};

}  // namespace dalang::native
