#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>

#include "dalang/export.h"

namespace DALANG_API dalang {

/// The resources that some work uses.
struct Cost {
  double cpu_ns = 0;  ///< On one core.
  double disk_bytes = 0;
  double network_bytes = 0;
  double round_trips = 0;
  double memory_bytes = 0;
  double serial_ns = 0;  ///< Besides `cpu_ns`: the work that more cores do not speed up.
};

/// What resources cost on one platform.
struct Rates {
  double startup_ms = 0;  ///< Paid once by a job that uses the platform.
  double cores = 1;       ///< The speed-up that it gets from running in parallel.
  double disk_ns_per_byte = 0;
  double network_ns_per_byte = 0;
  double round_trip_ms = 0;
  double memory_ns_per_byte = 0;
  double run_ms = 0;  ///< Paid by each run of a fragment.

  double milliseconds(const Cost& cost) const {
    const double parallel_ns =
        cost.cpu_ns + cost.disk_bytes * disk_ns_per_byte + cost.memory_bytes * memory_ns_per_byte;
    return (parallel_ns / cores + cost.serial_ns + cost.network_bytes * network_ns_per_byte) / 1e6 +
           cost.round_trips * round_trip_ms;
  }
};

/// The kinds of work whose speed is measured and learned apart.
enum class Work : uint8_t {
  Start,  ///< Of the platform, and of each run of a fragment.
  Scan,
  Lookup,  ///< A scan or a join through an index.
  Join,
  Aggregate,
  Sort,     ///< Windows too.
  Compute,  ///< All other operators.
  Fetch,    ///< Rows on their way out of the platform.
  Send,     ///< Rows on their way in.
};

/// By Work, as cost profiles and run logs spell them.
inline constexpr std::array<std::string_view, 9> kWorkNames = {"start", "scan",    "lookup", "join", "aggregate",
                                                               "sort",  "compute", "fetch",  "send"};

/// What `dalang calibrate` measured of one platform. The optimizer applies it to the platform's costs and rates.
struct Calibration {
  /// How many times longer the processor takes than the platform's costs say. A kind that is absent is taken as 1.
  std::map<Work, double> slowness;
  /// These replace its Rates.
  std::optional<double> cores;
  std::optional<double> round_trip_ms;
  std::optional<double> network_ns_per_byte;
  std::optional<double> startup_ms{};
  std::optional<double> run_ms{};
};

}  // namespace DALANG_API dalang
