// Cuts and gathers a chain's input into calls.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>

#include "dalang/platform/batch.h"

namespace dalang::worker {

/// Finds how many rows make a call long enough to be worth its round trip, and short enough to spread and to stop.
/// Many threads may use it.
class CallPace {
 public:
  /// It starts at `most_rows`, or at fewer if a row is expected to be slow.
  CallPace(int64_t most_rows, double expected_row_ns);

  void observe(int64_t rows, double ns);
  int64_t rows() const { return rows_; }
  /// Of the last call, or 0.
  double row_ns() const { return row_ns_; }

 private:
  std::mutex mutex_;
  std::atomic<int64_t> rows_;
  std::atomic<double> row_ns_ = 0;
  bool was_quick_ = false;  ///< Whether a call has been short since `rows_` was last cut.
  double slow_row_ns_ = 0;  ///< Of the last full call that was too long.
};

/// Many threads may use it.
class CallFeed {
 public:
  struct Portion {
    uint64_t number;  ///< From 0, in the input's order.
    Batch rows;
  };

  /// With `whole_runs`, as Function has it, no batch of `input` may end within a run.
  CallFeed(BatchReader& input, const std::vector<Field>& fields, const CallPace& pace, size_t takers, bool whole_runs);

  /// Waits for the first rows. False if there are none.
  bool start();
  std::optional<Portion> take();
  /// At most so many are left to take.
  int64_t most_portions() const { return most_portions_; }

 private:
  void read_ahead();
  int64_t next_rows() const;
  Batch cut_front(int64_t rows);

  BatchReader& input_;
  const std::vector<Field>& fields_;
  const std::vector<Type> types_;
  const CallPace& pace_;
  const int64_t takers_;
  const bool whole_runs_;
  std::atomic<int64_t> most_portions_ = INT64_MAX;

  std::mutex mutex_;
  std::deque<Batch> waiting_;
  int64_t front_taken_ = 0;
  int64_t waiting_rows_ = 0;
  size_t waiting_bytes_ = 0;          ///< Of whole batches.
  std::optional<int64_t> last_rows_;  ///< Those that were waiting when the input ended.
  uint64_t next_number_ = 0;
};

}  // namespace dalang::worker
