// A context's workers.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <future>
#include <list>
#include <thread>

#include "conversation.h"

namespace dalang::worker {

/// Many threads may use it. Nobody ever waits for a process that another has: that one may be waiting for them.
class ProcessPool {
  struct Member;
  struct Return {
    ProcessPool* pool;
    Member* member;
    std::chrono::milliseconds idle_time;
    void operator()(Conversation* /*conversation*/) const { pool->take_back(*member, idle_time); }
  };

 public:
  /// A process for one user alone, until this is destroyed. It must not outlive the pool.
  using Lease = std::unique_ptr<Conversation, Return>;

  explicit ProcessPool(size_t threads) : threads_(threads) {}
  ~ProcessPool();

  /// An idle process, if possible one that has a chain of `user`, or else a new one. Throws Error.
  Lease lease(const Program& program, const std::shared_ptr<const void>& user, const WorkerTimes& times);
  /// Starts processes until so many are idle. Throws Error.
  void warm_up(const Program& program, size_t count, const WorkerTimes& times);
  /// Has the idle processes close the chains whose users have gone. The others do so when they come back.
  void close_unused_chains();

  bool has_any(const Program& program) const;
  bool has_idle(const Program& program) const;
  size_t threads() const { return threads_; }
  /// How many of its processes are computing now, for all jobs.
  std::atomic<int>& working() { return working_; }

 private:
  using Clock = std::chrono::steady_clock;

  /// A process keeps the folder and the code that it was started with, so only those with the present ones are used.
  struct Kind {
    explicit Kind(const Program& program);
    bool operator==(const Kind&) const = default;

    std::vector<std::string> command;
    std::map<std::string, std::string> environment;
    std::string build;
    std::string folder;
  };

  struct Member {
    Kind kind;
    std::unique_ptr<Conversation> conversation;
    bool leased = true;
    Clock::time_point idle_until{};
  };

  size_t count(const Program& program, bool only_idle) const;
  /// A new member, which is leased.
  Member& start(const Program& program);
  void take_back(Member& member, std::chrono::milliseconds idle_time) noexcept;
  void keep(const std::stop_token& stop);
  static void dismiss(std::list<Member> members);

  const size_t threads_;
  std::atomic<int> working_ = 0;
  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::list<Member> members_;
  std::deque<std::packaged_task<std::unique_ptr<Conversation>()>> starts_;
  Clock::time_point next_look_ = Clock::time_point::max();
  /// It starts all processes, since each is killed when the thread that started it ends. It also ends the idle ones.
  std::jthread keeper_;
};

}  // namespace dalang::worker
