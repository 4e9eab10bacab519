#pragma once

#include <array>
#include <chrono>
#include <stop_token>

namespace dalang::postgres {

using Clock = std::chrono::steady_clock;

/// When to give up waiting for the server.
struct Patience {
  std::stop_token stop;
  Clock::time_point deadline = Clock::time_point::max();

  /// A `limit` of 0 is none.
  static Patience up_to(std::chrono::milliseconds limit, std::stop_token stop = {}) {
    return {std::move(stop), limit.count() > 0 ? Clock::now() + limit : Clock::time_point::max()};
  }
};

/// Waits for a socket in a way that a stop token ends at once. One thread uses it at a time.
class Waiter {
 public:
  Waiter();
  ~Waiter();
  Waiter(const Waiter&) = delete;
  Waiter& operator=(const Waiter&) = delete;

  /// Whether one of poll()'s `events` came before the deadline. Throws Cancelled.
  bool wait(int socket, int events, const Patience& patience);

 private:
  std::array<int, 2> pipe_{};  ///< A stop writes a byte to it.
};

}  // namespace dalang::postgres
