#include "waiter.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <limits>
#include <system_error>
#include <tuple>

#include "dalang/error.h"

namespace dalang::postgres {
namespace {

[[noreturn]] void throw_system_failure() {
  throw SourceError("cannot wait for PostgreSQL: " + std::generic_category().message(errno));
}

}  // namespace

Waiter::Waiter() {
  if (pipe2(pipe_.data(), O_CLOEXEC | O_NONBLOCK) != 0) throw_system_failure();
}

Waiter::~Waiter() {
  for (int end : pipe_) close(end);
}

bool Waiter::wait(int socket, int events, const Patience& patience) {
  const std::stop_callback wake(patience.stop, [this] { std::ignore = write(pipe_[1], "", 1); });
  while (!patience.stop.stop_requested()) {
    const int64_t left = std::chrono::ceil<std::chrono::milliseconds>(patience.deadline - Clock::now()).count();
    if (left <= 0) return false;
    std::array<pollfd, 2> watched{{{socket, static_cast<int16_t>(events), 0}, {pipe_[0], POLLIN, 0}}};
    const auto timeout = static_cast<int>(std::min<int64_t>(left, std::numeric_limits<int>::max()));
    if (poll(watched.data(), watched.size(), timeout) < 0 && errno != EINTR) throw_system_failure();
    // The byte may be from the stop of an earlier stage.
    if (char byte = 0; watched[1].revents != 0) std::ignore = read(pipe_[0], &byte, 1);
    if (watched[0].revents != 0) return true;
  }
  throw Cancelled();
}

}  // namespace dalang::postgres
