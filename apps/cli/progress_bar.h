#pragma once

#include <mutex>
#include <thread>

#include "dalang/context.h"

namespace dalang::cli {

/// Shows a job's progress on standard error, if that is a terminal and the job is not over at once.
class ProgressBar {
 public:
  /// The job must last until erase().
  void follow(const Job& job);
  /// Erases it for good. Each sink of the job may call it, on a thread of its own.
  void erase();

 private:
  std::mutex mutex_;
  std::jthread thread_;
};

}  // namespace dalang::cli
