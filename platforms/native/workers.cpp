#include "workers.h"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <thread>
#include <vector>

namespace dalang::native {
namespace {

/// The last part of a loop usually ends sooner than a sleeping thread could wake.
constexpr std::chrono::microseconds kSpin{200};
constexpr std::chrono::milliseconds kIdlePeriod{1};

}  // namespace

struct Workers::Loop {
  size_t count;
  size_t most_workers;
  const void* body;
  Call call;
  Halt halt;
  std::atomic<size_t> next = 1;  ///< Part 0 is the stage's thread's.
  size_t joined = 1;
  std::atomic<size_t> helping = 0;
  std::exception_ptr error;

  bool wants_help() const { return joined < most_workers && next < count && !halt.failed; }

  void work(size_t worker) noexcept {
    attempt([&] {
      for (size_t index = worker == 0 ? 0 : next++; index < count; index = next++) {
        halt.check();
        call(body, {index, worker, &halt});
      }
    });
  }

  template <class Action>
  void attempt(const Action& action) noexcept {
    try {
      action();
    } catch (...) {
      if (!halt.failed.exchange(true)) error = std::current_exception();
    }
  }
};

/// The loops that are running. A task helps whichever it finds, so tasks do not pile up behind a busy worker.
struct Workers::Board {
  std::mutex mutex;
  std::condition_variable left;
  std::vector<Loop*> loops;
  size_t tasks = 0;

  /// Returns how many more tasks are needed.
  size_t post(Loop& loop, size_t most_tasks) {
    const std::scoped_lock lock(mutex);
    loops.push_back(&loop);
    const size_t added = std::min(loop.most_workers - 1, most_tasks - tasks);
    tasks += added;
    return added;
  }

  void help() {
    std::unique_lock lock(mutex);
    for (auto found = loops.end(); (found = std::ranges::find_if(loops, &Loop::wants_help)) != loops.end();) {
      Loop& loop = **found;
      const size_t worker = loop.joined++;
      ++loop.helping;
      lock.unlock();
      loop.work(worker);
      lock.lock();
      --loop.helping;
      left.notify_all();
    }
    --tasks;
  }

  void withdraw(Loop& loop, const Idle& idle) {
    std::unique_lock lock(mutex);
    std::erase(loops, &loop);
    lock.unlock();
    const auto deadline = std::chrono::steady_clock::now() + kSpin;
    while (loop.helping > 0 && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
    if (loop.helping == 0) return;
    const auto all_left = [&] { return loop.helping == 0; };
    lock.lock();
    while (idle && !loop.halt.failed && !left.wait_for(lock, kIdlePeriod, all_left)) {
      lock.unlock();
      loop.attempt(idle);
      lock.lock();
    }
    left.wait(lock, all_left);
  }
};

struct Workers::Arena : tbb::task_arena {
  using task_arena::task_arena;
};

Workers::Workers(size_t threads) : threads_(threads), board_(std::make_shared<Board>()) {}

Workers::~Workers() = default;

size_t Workers::threads() const {
  // oneTBB starts no more workers than there are cores.
  return threads_ == 1 ? 1 : std::min(threads_, static_cast<size_t>(tbb::info::default_concurrency()));
}

void Workers::run(size_t count, bool parallel, const std::stop_token& stop, const void* body, Call call,
                  const Idle& idle) {
  Loop loop{count, parallel && count > 1 ? std::min(count, threads()) : 1, body, call, {stop}};
  if (loop.most_workers == 1) {
    for (size_t index = 0; index < count; ++index) {
      loop.halt.check();
      call(body, {index, 0, &loop.halt});
    }
    return;
  }

  const size_t helpers = threads() - 1;
  std::call_once(started_, [&] { arena_ = std::make_unique<Arena>(static_cast<int>(helpers), 0U); });
  for (size_t task = board_->post(loop, helpers); task > 0; --task) {
    // Isolated, or a user's function that waits for oneTBB tasks of its own could be entered again on its thread.
    arena_->enqueue([board = board_] { tbb::this_task_arena::isolate([&] { board->help(); }); });
  }
  loop.work(0);
  board_->withdraw(loop, idle);
  if (loop.error) std::rethrow_exception(loop.error);
}

}  // namespace dalang::native
