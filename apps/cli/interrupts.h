#pragma once

#include <csignal>
#include <stop_token>
#include <thread>

namespace dalang::cli {

constexpr int kExitInterrupted = 130;

/// Turns SIGINT, SIGTERM and SIGHUP into a stop request, so that a job can cancel remote work and clean up.
/// Make it before any other thread, since threads inherit the blocked signals.
class Interrupts {
 public:
  Interrupts();
  ~Interrupts();

  std::stop_token token() const { return interrupted_.get_token(); }

 private:
  void wait_for_signals(const std::stop_token& done);

  sigset_t signals_{};
  std::stop_source interrupted_;
  std::jthread thread_;
};

}  // namespace dalang::cli
