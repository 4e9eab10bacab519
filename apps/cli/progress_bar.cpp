#include "progress_bar.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <cstdio>

namespace dalang::cli {
namespace {

using namespace std::chrono_literals;

constexpr auto kDelay = 500ms;
constexpr auto kRedrawInterval = 100ms;
constexpr size_t kWidth = 30;

/// False if it was stopped.
bool sleep_for(std::chrono::milliseconds time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  return !std::condition_variable_any().wait_for(lock, stop, time, [&] { return stop.stop_requested(); });
}

void draw_until_stopped(const std::stop_token& stop, const Job& job) {
  const auto start = std::chrono::steady_clock::now();
  if (!sleep_for(kDelay, stop)) return;
  double shown = 0;
  while (sleep_for(kRedrawInterval, stop)) {
    shown = std::clamp(job.progress(), shown, 1.0);
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    const std::string bar(static_cast<size_t>(shown * kWidth), '=');
    std::fputs(fmt::format("\r[{:{}}] {:3.0f}% {:.1f} s", bar, kWidth, 100 * shown, elapsed.count()).c_str(), stderr);
  }
  std::fputs("\r\x1b[K", stderr);
}

}  // namespace

void ProgressBar::follow(const Job& job) {
  if (::isatty(STDERR_FILENO) != 0) thread_ = std::jthread(draw_until_stopped, std::cref(job));
}

void ProgressBar::erase() {
  const std::scoped_lock lock(mutex_);
  thread_ = {};
}

}  // namespace dalang::cli
