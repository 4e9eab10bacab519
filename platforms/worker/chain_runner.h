// Passes an input through one chain, in as many copies of it as are worth having.
#pragma once

#include "call_feed.h"
#include "run_control.h"
#include "venue.h"

namespace dalang::worker {

struct BroadcastRows {
  size_t function = 0;
  size_t position = 0;
  std::vector<Field> fields;
  std::vector<Batch> rows;
  uint64_t version = 0;  ///< It changes with the rows, and is 0 before there are any.
  MemoryBudget::Reservation memory{};
};

/// What the optimizer expects of a chain.
struct ExpectedWork {
  double rows = 0;
  double row_ns = 0;
};

class ChainRunner {
 public:
  using MakeVenue = std::function<std::unique_ptr<Venue>(const FusedFunctions&)>;

  ChainRunner(FusedFunctions fused, const MakeVenue& make_venue, ExpectedWork expected);
  ChainRunner(const ChainRunner&) = delete;
  ChainRunner& operator=(const ChainRunner&) = delete;

  const FusedFunctions& fused() const { return fused_; }
  /// The caller fills them before a run.
  std::vector<BroadcastRows>& broadcasts() { return broadcasts_; }
  /// Starts the processes that it expects to need.
  void prepare() { venue_->prepare(planned_lanes_); }
  /// Gives the figures of each function. Several threads may call `give` at once, unless the chain keeps the order.
  std::vector<FunctionFigures> run(BatchReader& input, const Chain::Give& give, RunControl& control);

 private:
  class Run;

  const FusedFunctions fused_;
  const std::unique_ptr<Venue> venue_;
  std::vector<BroadcastRows> broadcasts_;
  CallPace pace_;
  size_t planned_lanes_ = 1;
  std::atomic<int64_t> worked_ns_ = 0;  ///< In all runs so far.
};

}  // namespace dalang::worker
