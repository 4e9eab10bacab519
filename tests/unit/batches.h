// Batches in memory, for tests.
#pragma once

#include <deque>
#include <mutex>

#include "dalang/platform/batch.h"

namespace dalang::test {

/// Gives back what was pushed, without ever waiting.
struct BatchList : BatchSink, BatchReader {
  void push(Batch batch) override { batches.push_back(std::move(batch)); }
  void declare(std::vector<Field> /*fields*/) override {}
  std::optional<Batch> next() override {
    const std::lock_guard lock(mutex);
    if (batches.empty()) return {};
    Batch batch = batches.front();
    batches.pop_front();
    return batch;
  }

  std::mutex mutex;
  std::deque<Batch> batches;
};

}  // namespace dalang::test
