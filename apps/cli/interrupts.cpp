#include "interrupts.h"

#include <pthread.h>

#include <chrono>
#include <cstdlib>

namespace dalang::cli {
namespace {

/// A further signal this long after the first gives up on cleaning up. An impatient double press does not.
constexpr auto kGracePeriod = std::chrono::seconds(3);

}  // namespace

Interrupts::Interrupts() {
  sigemptyset(&signals_);
  sigaddset(&signals_, SIGINT);
  sigaddset(&signals_, SIGTERM);
  // nohup ignores SIGHUP, but a blocked signal would be delivered all the same.
  struct sigaction on_hangup{};
  sigaction(SIGHUP, nullptr, &on_hangup);
  if (on_hangup.sa_handler != SIG_IGN) sigaddset(&signals_, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  thread_ = std::jthread([this](const std::stop_token& done) { wait_for_signals(done); });
}

Interrupts::~Interrupts() {
  thread_.request_stop();
  pthread_kill(thread_.native_handle(), SIGINT);
}

void Interrupts::wait_for_signals(const std::stop_token& done) {
  std::chrono::steady_clock::time_point first;
  for (int signal = 0; sigwait(&signals_, &signal) == 0 && !done.stop_requested();) {
    const auto now = std::chrono::steady_clock::now();
    if (interrupted_.request_stop()) first = now;
    if (now - first > kGracePeriod) std::_Exit(kExitInterrupted);
  }
}

}  // namespace dalang::cli
