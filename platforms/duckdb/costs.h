// What work costs in the embedded DuckDB. Times are nanoseconds on one core.
#pragma once

#include "dalang/platform/relational_cost.h"

namespace dalang::duck {

/// A scan's figures are those of Parquet.
inline constexpr RelationalProfile kProfile = {
    .dialect = "duckdb",
    .cached_entries = 32'768,
    .scan_row = 1,
    .scan_value = 6,
    .step = 1.5,
    .decimal_step = 3,
    .text_step = 12,
    .hash_build = 25,
    .hash_probe = 7,
    .join_output = 8,
    .loop_pair = 2,
    .group_row = 15,
    .new_group = 60,
    .aggregate_row = 3,
    .sort_comparison = 4,
    .window_row = 40,
};

/// One value from a batch into DuckDB, or back.
constexpr double kArrowValue = 4;

/// Planning and starting a small query, in milliseconds.
constexpr double kRunMs = 0.8;
/// An iteration of WITH RECURSIVE that does next to nothing.
constexpr double kRecursionStep = 40'000;
/// One value into a materialized CTE, and out of it.
constexpr double kHeldValueWrite = 2;
constexpr double kHeldValueRead = 0.5;

/// How many times slower than Parquet other formats are scanned.
constexpr double kCsvScanFactor = 10;
constexpr double kJsonScanFactor = 25;
constexpr double kArrowScanFactor = 2;
constexpr double kDatabaseScanFactor = 0.5;
/// A further factor for a compressed text file.
constexpr double kCompressedScanFactor = 2.5;

}  // namespace dalang::duck
