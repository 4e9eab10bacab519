#pragma once

#include "dalang/export.h"

namespace DALANG_API dalang {

/// The resources that some work uses.
struct Cost {
  double cpu_ns = 0;  ///< On one core.
  double disk_bytes = 0;
  double network_bytes = 0;
  double round_trips = 0;
  double memory_bytes = 0;
};

/// What resources cost on one platform.
struct Rates {
  double startup_ms = 0;  ///< Paid once by a job that uses the platform.
  double cores = 1;       ///< The speed-up that it gets from running in parallel.
  double disk_ns_per_byte = 0;
  double network_ns_per_byte = 0;
  double round_trip_ms = 0;
  double memory_ns_per_byte = 0;
  double run_ms = 0;  ///< Paid by each run of a fragment in a loop's body.

  double milliseconds(const Cost& cost) const {
    const double parallel_ns =
        cost.cpu_ns + cost.disk_bytes * disk_ns_per_byte + cost.memory_bytes * memory_ns_per_byte;
    return (parallel_ns / cores + cost.network_bytes * network_ns_per_byte) / 1e6 + cost.round_trips * round_trip_ms;
  }
};

}  // namespace DALANG_API dalang
