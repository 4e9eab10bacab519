#include "conversation.h"

#include <fmt/format.h>
#include <poll.h>

#include <algorithm>
#include <array>

#include "dalang/text.h"
#include "dalang/worker/message_head.h"

namespace dalang::worker {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Time = std::chrono::milliseconds;

/// A request that is no longer wanted may take so long to end, which saves starting another process.
constexpr Time kGrace = 150ms;
/// A process that it started may keep a dead worker's pipes open.
constexpr Time kLifeCheck = 100ms;
/// A process closes its pipes a moment before it has a status.
constexpr Time kLastMoments = 1s;
constexpr Time kCloseTime = 2s;

/// Thrown when a worker has been silent for too long.
struct Silence {};

std::string time_text(Time time) { return fmt::format("{:g} s", std::chrono::duration<double>(time).count()); }

}  // namespace

/// Decides how long the waits of one request go on.
class Conversation::Patience {
 public:
  Patience(const ChildProcess& process, Time silence, const std::stop_token& stop, Time grace)
      : process_(process), silence_(silence), grace_(grace), stop_(stop), waker_(stop, Waker{process}) {}

  /// The request has only its grace left.
  void give_up() {
    if (!end_) end_ = Clock::now() + grace_;
  }
  bool has_given_up() const { return end_.has_value(); }

  /// Throws Cancelled once the grace is over.
  void check() {
    if (stop_.stop_requested()) give_up();
    if (end_ && Clock::now() >= *end_) throw Cancelled();
  }

  void wait(int descriptor, short events) {
    const auto start = Clock::now();
    // A worker that writes before it has read the request could wait for the host, as that does for it.
    std::array<pollfd, 3> polled = {{{descriptor, events, 0},
                                     {process_.alarm(), POLLIN, 0},
                                     {events == POLLOUT ? process_.replies() : -1, POLLIN, 0}}};
    for (bool has_ended = false;; has_ended = process_.ending().has_value()) {
      check();
      const Time slice = has_ended ? 0ms : end_ ? 10ms : kLifeCheck;
      ::poll(polled.data(), polled.size(), static_cast<int>(slice.count()));
      if (polled[0].revents != 0) return;
      if (polled[1].revents != 0) process_.clear_wake();
      if ((polled[2].revents & POLLIN) != 0) throw WireError("it wrote before it had read the request", false);
      if (has_ended || polled[2].revents != 0) throw WireError("it ended", true);
      if (silence_ > 0ms && std::chrono::duration_cast<Time>(Clock::now() - start) >= silence_) throw Silence();
    }
  }
  Wire::Wait as_wait() {
    return [this](int descriptor, short events) { wait(descriptor, events); };
  }

 private:
  struct Waker {
    const ChildProcess& process;
    void operator()() const { process.wake(); }
  };

  const ChildProcess& process_;
  Time silence_;
  Time grace_;
  std::stop_token stop_;
  std::stop_callback<Waker> waker_;
  std::optional<Clock::time_point> end_;
};

Conversation::Conversation(const Program& program, size_t pipe_bytes)
    : process_(program, pipe_bytes), wire_(process_.replies(), process_.requests()) {
  rename(program.name);
}

void Conversation::rename(const std::string& name) { title_ = fmt::format(R"(the worker "{}")", printable(name)); }

std::string Conversation::ending() const { return process_.ending(kLastMoments).value_or("closed its pipe"); }

void Conversation::reject(const std::string& problem) {
  sound_ = false;
  throw Error(fmt::format("{} broke the protocol: {}", title_, problem));
}

void Conversation::greet(const WorkerTimes& times, const std::stop_token& stop) {
  if (greeted_) return;
  const auto fail = [&](const std::string& problem) {
    sound_ = false;
    throw Error(fmt::format("{} {}", title_, problem));
  };
  constexpr std::string_view kQuestion = "Is its command that of a worker?";
  std::optional<WireMessage> hello;
  try {
    // Until its first byte is read, it can be left for another job.
    Patience(process_, times.start, stop, 0ms).wait(process_.replies(), POLLIN);
    sound_ = false;
    Patience patience(process_, times.start, stop, kGrace);
    hello = wire_.receive(patience.as_wait());
  } catch (const Silence&) {
    fail(fmt::format("did not say hello within the worker.start_timeout of {}. {}", time_text(times.start), kQuestion));
  } catch (const WireError& error) {
    if (!error.closed) fail(fmt::format("did not start with hello: {}. {}", error.what(), kQuestion));
  }
  if (!hello) fail(fmt::format("{} before it said hello. {}", ending(), kQuestion));
  if (hello->type != "hello") fail(fmt::format("did not start with hello. {}", kQuestion));
  if (hello->protocol != kProtocolVersion) {
    fail(fmt::format("speaks version {} of the protocol, and this dalang speaks version {}.", hello->protocol,
                     kProtocolVersion));
  }
  sound_ = greeted_ = true;
}

WireMessage Conversation::last_reply(Patience& patience, const TakeRows& take_rows) {
  std::exception_ptr passing;
  try {
    while (true) {
      std::optional<WireMessage> reply = wire_.receive(patience.as_wait());
      if (!reply) throw WireError("it ended", true);
      if (reply->type == "done" || reply->type == "error") {
        sound_ = true;
        if (patience.has_given_up()) throw Cancelled();
        return *std::move(reply);
      }
      if (reply->type != "rows" || !take_rows)
        reject(fmt::format(R"(it sent "{}" out of turn)", printable(reply->type)));
      if (reply->parts.size() != 1) reject(R"("rows" must have one part)");
      patience.check();
      if (patience.has_given_up()) continue;
      try {
        take_rows(reply->parts[0]);
      } catch (...) {
        passing = std::current_exception();
        patience.give_up();
      }
    }
  } catch (...) {
    if (!passing) throw;
  }
  std::rethrow_exception(passing);
}

WireMessage Conversation::ask(const WireMessage& request, const std::vector<Call>& calls, const WorkerTimes& times,
                              const std::stop_token& stop, const TakeRows& take_rows) {
  if (stop.stop_requested()) throw Cancelled();
  WireMessage reply;
  try {
    sound_ = false;
    Patience patience(process_, times.silence, stop, kGrace);
    wire_.lend(request, patience.as_wait());
    reply = last_reply(patience, take_rows);
  } catch (const Silence&) {
    blame(labels_of(calls), Failure(fmt::format("{} sent nothing for the worker.timeout of {}, and was ended", title_,
                                                time_text(times.silence)),
                                    "", ""));
  } catch (const WireError& error) {
    if (!error.closed) reject(error.what());
    blame(labels_of(calls), Failure(fmt::format("{} {}", title_, ending()), "", ""));
  }
  if (reply.type == "error") throw_reported(reply, calls, title_);
  return reply;
}

OpenedChain* Conversation::chain_of(const std::shared_ptr<const void>& user) {
  const auto found = std::ranges::find(chains_, user, [](const auto& chain) { return chain->user.lock(); });
  return user && found != chains_.end() ? found->get() : nullptr;
}

OpenedChain& Conversation::add_chain(const std::shared_ptr<const void>& user) {
  return *chains_.emplace_back(std::make_unique<OpenedChain>(OpenedChain{++last_chain_, user}));
}

bool Conversation::has_unused_chains() const {
  return std::ranges::any_of(chains_, [](const auto& chain) { return chain->user.expired(); });
}

void Conversation::close_unused_chains() noexcept {
  std::erase_if(chains_, [&](const auto& chain) {
    if (!sound_ || !chain->user.expired()) return false;
    try {
      ask({.type = "close", .chain = chain->number}, {}, {.silence = kCloseTime}, {});
    } catch (...) {
      // It may not know a chain that failed to open. After anything worse it is no longer sound.
      return true;
    }
    return true;
  });
}

}  // namespace dalang::worker
