#pragma once

#include <future>
#include <vector>

namespace dalang {

/// Calls `work(0)` to `work(count - 1)` at once, for work that mostly waits. Returns when all have ended, and
/// throws the error of the first that failed.
template <class Work>
void concurrently(size_t count, const Work& work) {
  std::vector<std::future<void>> others;  // Each waits for its thread when it is destroyed.
  for (size_t i = 1; i < count; ++i) others.push_back(std::async(std::launch::async, [&work, i] { work(i); }));
  if (count > 0) work(0);
  for (auto& other : others) other.get();
}

}  // namespace dalang
