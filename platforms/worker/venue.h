// Where a chain runs: in the pool's processes, or in this one.
#pragma once

#include "dalang/worker/fusion.h"
#include "process_pool.h"

namespace dalang::worker {

/// An open chain that one thread has for one run. Unless it is told to keep() the chain, it drops it.
class Seat {
 public:
  virtual ~Seat() = default;
  virtual Chain& chain() = 0;
  /// The version that the chain has of each broadcast. It starts empty.
  virtual std::vector<uint64_t>& broadcasts() = 0;
  /// Says that the chain is as new, but for its broadcasts.
  virtual void keep() = 0;
};

/// It keeps one chain's copies open from run to run.
class Venue {
 public:
  virtual ~Venue() = default;
  /// Throws Cancelled on `stop`, and on `needless` while a process is still starting.
  virtual std::unique_ptr<Seat> seat(const std::stop_token& stop, const std::stop_token& needless) = 0;
  /// How many may be taken at once.
  virtual size_t seats() const { return 1; }
  /// Gets so many ready.
  virtual void prepare(size_t /*seats*/) {}
  /// What a further one would take to be ready.
  virtual double seat_ms() const { return 0; }
  /// Counts those that compute at this moment, in all the venues that share its cores.
  virtual std::atomic<int>& working() = 0;
};

/// `fused` must outlive these. A pooled chain that is not `repeated` is closed with its seat.
std::unique_ptr<Venue> pooled_venue(ProcessPool& pool, const WorkerTimes& times, const FusedFunctions& fused,
                                    bool repeated);
std::unique_ptr<Venue> host_venue(OpenChain open, const FusedFunctions& fused);

}  // namespace dalang::worker
