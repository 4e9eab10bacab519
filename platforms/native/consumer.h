// A pipeline is a source that cuts its objects into parts, and a chain of consumers that each part flows through.
#pragma once

#include "dalang/native/kernel.h"
#include "runtime.h"

namespace dalang::native {

/// Fewer objects than this are not worth another thread.
constexpr size_t kLeastPartRows = 1024;
constexpr size_t kPartRows = 4096;

/// Takes batches in order, on the stage's thread. It may wait.
using Deliver = std::function<void(Batch)>;

/// Takes waves of parts, one wave after the other. A part's index is its place in its wave.
/// After an exception, a part or a wave is not ended, and the next to begin must not see what is left of it.
class Consumer {
 public:
  virtual ~Consumer() = default;

  /// Whether it holds parts' objects until their turn comes, so that a wave must be short.
  virtual bool buffers() const { return false; }
  virtual void begin_wave(size_t /*parts*/) {}
  /// Where the part's objects go. Many threads call it.
  virtual Receiver& begin_part(const Part& part) = 0;
  virtual void end_part(const Part& /*part*/) {}
  /// One that buffers passes on what it can. The stage's thread calls it, while others are still in their parts.
  virtual void catch_up() {}
  virtual void end_wave() {}
};

inline size_t short_wave(const Runtime& runtime) {
  constexpr size_t kPartsForEachThread = 16;
  return runtime.threads() * kPartsForEachThread;
}

/// Calls `fill(number, part, receiver)` for each number below `count`, to make the objects of that part.
template <class Fill>
void run_parts(const Runtime& runtime, Consumer& consumer, size_t count, bool parallel, const Fill& fill) {
  const size_t wave = consumer.buffers() ? short_wave(runtime) : count;
  const Idle idle = consumer.buffers() ? Idle([&] { consumer.catch_up(); }) : Idle();
  for (size_t first = 0; first < count; first += wave) {
    const size_t parts = std::min(wave, count - first);
    consumer.begin_wave(parts);
    const auto run_part = [&](const Part& part) {
      fill(first + part.index, part, consumer.begin_part(part));
      consumer.end_part(part);
    };
    runtime.for_each(parts, parallel, run_part, idle);
    consumer.end_wave();
  }
}

}  // namespace dalang::native
