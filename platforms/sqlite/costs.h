// What work in SQLite costs, in nanoseconds on its one core.
#pragma once

#include "dalang/platform/relational_cost.h"

namespace dalang::sqlite {

inline constexpr RelationalProfile kProfile{
    .dialect = "sqlite",
    .reads_whole_rows = true,
    .uses_indexes = true,
    .reverses_semi_joins = true,  // The list of an IN can drive an index.
    .block_bytes = 4096,
    .scan_row = 35,
    .scan_value = 20,
    .scan_field = 3,
    .index_probe = 600,
    .index_row = 600,
    .step = 45,
    .decimal_step = 80,
    .text_step = 70,
    // SQLite has no hash tables: it joins through a B-tree that it builds, and groups by sorting.
    .hash_build = 700,
    .hash_probe = 500,
    .join_output = 20,
    .loop_pair = 80,
    .group_row = 400,
    .new_group = 100,
    .aggregate_row = 30,
    .sort_comparison = 40,
    .window_row = 700,
};

inline constexpr Rates kRates{.startup_ms = 0.2, .cores = 1, .disk_ns_per_byte = 0.2, .run_ms = 0.1};

/// Moving rows between SQLite and batches.
struct TransferProfile {
  double setup = 0;
  double row = 0;
  double value = 0;
  double byte = 0;

  Cost of(const Shipment& shipment) const {
    return {.cpu_ns = setup + shipment.rows * (row + value * static_cast<double>(shipment.columns.size())) +
                      shipment.bytes * byte};
  }
};

inline constexpr TransferProfile kFetch{.setup = 50'000, .row = 50, .value = 35, .byte = 0.2};
inline constexpr TransferProfile kInsert{.setup = 300'000, .row = 400, .value = 60, .byte = 1};

}  // namespace dalang::sqlite
