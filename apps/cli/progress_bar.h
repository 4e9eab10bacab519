#pragma once

#include <thread>

#include "dalang/context.h"

namespace dalang::cli {

/// Shows a job's progress on standard error, if that is a terminal and the job is not over at once.
class ProgressBar {
 public:
  explicit ProgressBar(const Job& job);

  /// Erases it for good, as destroying it does.
  void erase() { thread_ = {}; }

 private:
  std::jthread thread_;
};

}  // namespace dalang::cli
