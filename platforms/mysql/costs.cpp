// What work costs on the server, in nanoseconds on the one core that a query gets.
#include "costs.h"

#include <algorithm>

#include "dalang/plan/properties.h"
#include "dalang/platform/relational_cost.h"
#include "values.h"

namespace dalang::mysql {
namespace {

constexpr RelationalProfile kProfile = {
    .dialect = kKind,
    .reads_whole_rows = true,
    .uses_indexes = true,
    .reverses_semi_joins = true,
    .block_bytes = 16 << 10,
    .scan_row = 150,
    .scan_value = 15,
    .scan_field = 4,
    .index_probe = 1200,
    .index_row = 1200,
    .step = 25,
    .decimal_step = 110,
    .text_step = 60,
    .hash_build = 400,
    .hash_probe = 300,
    .join_output = 100,
    .loop_pair = 80,
    .group_row = 300,
    .new_group = 900,
    .aggregate_row = 25,
    .sort_comparison = 25,
    .window_row = 1500,
};

/// MariaDB hashes a buffer of rows at a time, and reads the other side again for each.
constexpr double kHashedRows = 30'000;

/// Nanoseconds for both ends together.
struct Transfer {
  double once;
  double row;
  double value;
  double byte;
  double round_trips;
};

constexpr Transfer kFetch{.once = 100'000, .row = 200, .value = 70, .byte = 1, .round_trips = 0};
constexpr Transfer kUpload{.once = 1'500'000, .row = 3000, .value = 400, .byte = 8, .round_trips = 3};
constexpr double kRowFraming = 6;

/// 2 Gbit/s. Over loopback, moving bytes is work for the cores, and is counted there.
constexpr double kRemoteNsPerByte = 4;
/// These are not measured, so that plans do not vary with the machine's load.
constexpr double kLoopbackRoundTripMs = 0.1;
constexpr double kUnknownRoundTripMs = 1;
/// A query is prepared, run, and asked for its warnings.
constexpr double kRoundTripsPerRun = 3;

Cost cost_of(const Transfer& transfer, const Shipment& shipment) {
  const double row = transfer.row + transfer.value * static_cast<double>(shipment.columns.size());
  return {.cpu_ns = transfer.once + shipment.rows * row + shipment.bytes * transfer.byte,
          .network_bytes = shipment.bytes + shipment.rows * kRowFraming,
          .round_trips = transfer.round_trips};
}

/// The work of a join that looks nothing up, beyond that of one hash table.
double rescan_ns(const NodePtr& node, Estimates& estimates) {
  const Join& join = *node->as<Join>();
  const Exprs keys = join_keys(*node);
  if (keys.empty() && join.tests.empty()) return 0;  // It is priced as a loop already.
  const double left = estimates.rows(node->inputs[0]).expected;
  const double right = estimates.rows(node->inputs[1]).expected;
  const auto has_column = [](const ExprPtr& key) {
    return key->args[0]->as<ColumnRef>() != nullptr || key->args[1]->as<ColumnRef>() != nullptr;
  };
  const bool is_subquery = join.kind != JoinKind::Inner && join.kind != JoinKind::Left;
  const auto is_plain = [](const ExprPtr& key) { return key->calls("=") && key->args[0]->type.is_exact_number(); };
  // A subquery that the server cannot turn into IN runs once for each row.
  const bool loops = is_subquery ? keys.size() != join.conditions.size() || !std::ranges::all_of(keys, is_plain) ||
                                       (join.kind == JoinKind::Mark && !keys.empty())
                                 : std::ranges::none_of(keys, has_column);
  return left * right * (loops ? kProfile.loop_pair : kProfile.scan_row / kHashedRows);
}

}  // namespace

std::vector<Method> server_methods(const NodePtr& node, const Source& source, Estimates& estimates) {
  std::vector<Method> methods = relational_methods(node, source.name, kProfile, estimates);
  for (Method& method : methods) {
    if (node->is<Join>() && !method.looked_up_input) method.cost.cpu_ns += rescan_ns(node, estimates);
  }
  return methods;
}

Rates server_rates(const Source& source, const Server* server) {
  const bool is_local = source.url.is_local() && (server == nullptr || server->round_trip_ms < 2 * kUnknownRoundTripMs);
  const double measured_ms = server != nullptr ? server->round_trip_ms : kUnknownRoundTripMs;
  const double round_trip_ms = is_local ? kLoopbackRoundTripMs : measured_ms;
  return {.startup_ms = 1,
          .cores = 1,
          .disk_ns_per_byte = 0.2,
          .network_ns_per_byte = is_local ? 0 : kRemoteNsPerByte,
          .round_trip_ms = round_trip_ms,
          .run_ms = 0.2 + kRoundTripsPerRun * round_trip_ms};
}

std::vector<Conversion> server_conversions(const Source& source, const Rates& rates) {
  std::vector<Conversion> edges{{Channel::output_of(source.name), Channel::stream(), true,
                                 [](const Shipment& shipment) { return cost_of(kFetch, shipment); }, rates}};
  const bool computes = !source.filters_only && source.allows(feature::kComputing);
  if (!computes || !source.temp_tables || !source.allows(feature::kUploads)) return edges;
  const auto upload = [](const Shipment& shipment) {
    const auto fits = [](const Column& column) { return cast_type(column.type).has_value(); };
    return std::ranges::all_of(shipment.columns, fits) ? std::optional(cost_of(kUpload, shipment)) : std::nullopt;
  };
  const auto scan = [](const Shipment& shipment) { return Cost{.cpu_ns = shipment.rows * kProfile.scan_row}; };
  const Channel temp_table{source.name, "temp_table", true};
  edges.push_back({Channel::table(), temp_table, false, upload, rates});
  edges.push_back({temp_table, Channel::input_of(source.name), false, scan, rates});
  return edges;
}

}  // namespace dalang::mysql
