#include "process_pool.h"

#include <algorithm>
#include <csignal>
#include <filesystem>

namespace dalang::worker {
namespace {

using namespace std::chrono_literals;
using Time = std::chrono::milliseconds;

/// For a worker to exit by itself, and so to write out what it has printed.
constexpr Time kExitTime = 500ms;
/// The clock counts nanoseconds, in which much more would overflow.
constexpr Time kLongest = std::chrono::years(100);

/// Large pipes save switches between the processes, but Linux gives all of a user's pipes 64 MiB by default.
size_t pipe_bytes(size_t threads) { return std::clamp<size_t>((8 << 20) / threads, 64 << 10, 1 << 20); }

}  // namespace

ProcessPool::Kind::Kind(const Program& program)
    : command(program.command), environment(program.environment), build(build_stamp(program)) {
  std::error_code ignored;
  folder = std::filesystem::current_path(ignored);
}

ProcessPool::~ProcessPool() {
  std::unique_lock lock(mutex_);
  std::list<Member> all = std::exchange(members_, {});
  lock.unlock();
  dismiss(std::move(all));
}

void ProcessPool::dismiss(std::list<Member> members) {
  for (Member& member : members) member.conversation->process().close_requests();
  const auto deadline = Clock::now() + kExitTime;
  for (Member& member : members) {
    if (!member.conversation->greeted()) continue;
    member.conversation->process().ending(std::chrono::duration_cast<Time>(deadline - Clock::now()));
  }
}

ProcessPool::Lease ProcessPool::lease(const Program& program, const std::shared_ptr<const void>& user,
                                      const WorkerTimes& times) {
  const Kind kind(program);
  const auto merit = [&](const Member& member) {
    return std::pair(member.conversation->chain_of(user) != nullptr, member.conversation->greeted());
  };
  Member* best = nullptr;
  {
    const std::scoped_lock lock(mutex_);
    for (auto at = members_.begin(); at != members_.end();) {
      const auto member = at++;
      if (member->leased || member->kind != kind) continue;
      if (member->conversation->process().ending()) {
        members_.erase(member);
      } else if (best == nullptr || merit(*member) > merit(*best)) {
        best = &*member;
      }
    }
    if (best != nullptr) best->leased = true;
  }
  if (best == nullptr) best = &start(program);
  best->conversation->rename(program.name);
  return {best->conversation.get(), Return{this, best, times.idle}};
}

void ProcessPool::warm_up(const Program& program, size_t wanted, const WorkerTimes& times) {
  for (size_t idle = count(program, true); idle < wanted; ++idle) take_back(start(program), times.idle);
}

ProcessPool::Member& ProcessPool::start(const Program& program) {
  Kind kind(program);  // First, so that a build which ends meanwhile is not taken for the one that runs.
  std::unique_lock lock(mutex_);
  if (!keeper_.joinable()) keeper_ = std::jthread([this](const std::stop_token& stop) { keep(stop); });
  auto started =
      starts_.emplace_back([&] { return std::make_unique<Conversation>(program, pipe_bytes(threads_)); }).get_future();
  changed_.notify_all();
  lock.unlock();
  Member member{std::move(kind), started.get()};
  lock.lock();
  return members_.emplace_back(std::move(member));
}

void ProcessPool::take_back(Member& member, Time idle_time) noexcept {
  member.conversation->close_unused_chains();
  std::unique_ptr<Conversation> broken;  // It is killed without the lock.
  const std::scoped_lock lock(mutex_);
  if (!member.conversation->is_sound()) {
    broken = std::move(member.conversation);
    members_.remove_if([&](const Member& other) { return &other == &member; });
    return;
  }
  member.leased = false;
  member.idle_until = Clock::now() + (idle_time > 0ms ? std::min(idle_time, kLongest) : kLongest);
  if (member.idle_until < next_look_) changed_.notify_all();
  next_look_ = std::min(next_look_, member.idle_until);
}

void ProcessPool::close_unused_chains() {
  std::vector<Member*> taken;
  std::unique_lock lock(mutex_);
  for (Member& member : members_) {
    if (member.leased || !member.conversation->has_unused_chains()) continue;
    member.leased = true;
    taken.push_back(&member);
  }
  lock.unlock();
  for (Member* member : taken) {
    take_back(*member, std::max(std::chrono::duration_cast<Time>(member->idle_until - Clock::now()), Time(1)));
  }
}

size_t ProcessPool::count(const Program& program, bool only_idle) const {
  const Kind kind(program);
  const std::scoped_lock lock(mutex_);
  return std::ranges::count_if(
      members_, [&](const Member& member) { return member.kind == kind && !(only_idle && member.leased); });
}

bool ProcessPool::has_any(const Program& program) const { return count(program, false) > 0; }

bool ProcessPool::has_idle(const Program& program) const { return count(program, true) > 0; }

void ProcessPool::keep(const std::stop_token& stop) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, nullptr);
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    if (!starts_.empty()) {
      auto task = std::move(starts_.front());
      starts_.pop_front();
      lock.unlock();
      task();
      lock.lock();
      continue;
    }
    const auto now = Clock::now();
    std::list<Member> expired;
    next_look_ = now + kLongest;
    for (auto at = members_.begin(); at != members_.end();) {
      const auto member = at++;
      if (member->leased) continue;
      if (member->idle_until <= now) {
        expired.splice(expired.end(), members_, member);
      } else {
        next_look_ = std::min(next_look_, member->idle_until);
      }
    }
    const auto planned = next_look_;
    lock.unlock();
    dismiss(std::move(expired));
    lock.lock();
    changed_.wait_until(lock, stop, planned, [&] { return !starts_.empty() || next_look_ < planned; });
  }
}

}  // namespace dalang::worker
