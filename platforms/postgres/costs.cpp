#include "costs.h"

#include <algorithm>

#include "encoder.h"
#include "inputs.h"
#include "wire.h"

namespace dalang::postgres {

const RelationalProfile kProfile = {
    .dialect = "postgres",
    .reads_whole_rows = true,
    .uses_indexes = true,
    .reverses_semi_joins = true,
    .scan_row = 45,
    .scan_value = 6,
    .index_probe = 1200,
    .index_row = 500,
    .step = 12,
    .decimal_step = 70,
    .text_step = 40,
    .hash_build = 120,
    .hash_probe = 70,
    .join_output = 40,
    .loop_pair = 40,
    .group_row = 60,
    .new_group = 500,
    .aggregate_row = 10,
    .sort_comparison = 25,
    .window_row = 150,
};

namespace {

/// Nanoseconds on one core, for both ends together.
struct Transfer {
  double once;
  double row;
  double value;
  double decimal;
  double byte;
  double round_trips;
};

constexpr Transfer kFetch{.once = 300'000, .row = 200, .value = 45, .decimal = 110, .byte = 1, .round_trips = 2};
constexpr Transfer kTempTable{.once = 4'000'000, .row = 300, .value = 70, .decimal = 200, .byte = 2, .round_trips = 3};
constexpr Transfer kArrays{.once = 100'000, .row = 100, .value = 130, .decimal = 260, .byte = 4, .round_trips = 1};

struct Network {
  double ns_per_byte;
  double round_trip_ms;
};

/// Over loopback, moving bytes is work for the cores, and is counted there.
constexpr Network kLoopback{.ns_per_byte = 0, .round_trip_ms = 0.1};
constexpr Network kRemote{.ns_per_byte = 4, .round_trip_ms = 1};

constexpr double kStartupMs = 1;
/// Planning a small query. Ending its lease takes a round trip besides.
constexpr double kRunMs = 0.3;
constexpr double kCachedDiskNsPerByte = 0.15;
/// By default, a query runs in a leader and at most two workers.
constexpr size_t kProcesses = 3;
constexpr double kParallelEfficiency = 0.85;

Cost cost_of(const Transfer& transfer, const Shipment& shipment) {
  double row = transfer.row;
  for (const auto& column : shipment.columns) {
    row += wire_name(column.type) == "numeric" ? transfer.decimal : transfer.value;
  }
  return {.cpu_ns = transfer.once + shipment.rows * row + shipment.bytes * transfer.byte,
          .network_bytes = shipment.bytes,
          .round_trips = transfer.round_trips};
}

bool can_send(const Shipment& shipment, const Source& source) {
  return std::ranges::all_of(shipment.columns, [&](const Column& column) {
    const char* feature = input_feature(column.type);
    return wire_name(column.type) && (feature == nullptr || source.allows(feature));
  });
}

/// The server has no arrays of arrays.
bool fits_arrays(const Shipment& shipment) {
  return shipment.bytes <= kArrayBytes &&
         std::ranges::none_of(shipment.columns, [](const Column& column) { return column.type.is_nested(); });
}

}  // namespace

Rates server_rates(const Source& source, const Server& server) {
  const Network& network = server.is_local ? kLoopback : kRemote;
  return {.startup_ms = kStartupMs,
          .cores = static_cast<double>(std::clamp<size_t>(source.threads, 1, kProcesses)) * kParallelEfficiency,
          .disk_ns_per_byte = kCachedDiskNsPerByte,
          .network_ns_per_byte = network.ns_per_byte,
          .round_trip_ms = network.round_trip_ms,
          .run_ms = kRunMs + network.round_trip_ms};
}

std::vector<Conversion> server_conversions(const Source& source, const Server& server) {
  const Rates rates = server_rates(source, server);
  std::vector<Conversion> conversions{{Channel::output_of(source.name), Channel::stream(), true,
                                       [](const Shipment& shipment) { return cost_of(kFetch, shipment); }, rates}};
  if (source.filters_only) return conversions;

  // One process takes rows in.
  Rates serial = rates;
  serial.cores = 1;
  const auto free = [](const Shipment&) { return Cost{}; };
  if (takes_temp_tables(source, server)) {
    const auto upload = [&source](const Shipment& shipment) {
      return can_send(shipment, source) ? std::optional(cost_of(kTempTable, shipment)) : std::nullopt;
    };
    conversions.push_back({Channel::table(), temp_table_channel(source), false, upload, serial});
    conversions.push_back({temp_table_channel(source), Channel::input_of(source.name), false, free, serial});
  }
  if (source.allows(feature::kArrays)) {
    // Arrays travel with each query, so their cost is on the edge that a loop pays in each iteration.
    const auto send = [&source](const Shipment& shipment) {
      return can_send(shipment, source) && fits_arrays(shipment) ? std::optional(cost_of(kArrays, shipment))
                                                                 : std::nullopt;
    };
    conversions.push_back({Channel::table(), arrays_channel(source), false, free, serial});
    conversions.push_back({arrays_channel(source), Channel::input_of(source.name), false, send, serial});
  }
  return conversions;
}

}  // namespace dalang::postgres
