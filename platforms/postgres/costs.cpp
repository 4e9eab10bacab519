#include "costs.h"

#include <algorithm>
#include <utility>

#include "encoder.h"
#include "inputs.h"
#include "wire.h"

namespace dalang::postgres {
namespace {

constexpr RelationalProfile kProfile = {
    .dialect = "postgres",
    .reads_whole_rows = true,
    .uses_indexes = true,
    .reverses_semi_joins = true,
    .sorts_lookups = true,
    .block_bytes = 64 << 10,  // A new server process maps shared buffers in pieces of this size.
    .cached_entries = 8192,
    .scan_row = 40,
    .scan_value = 2,
    .scan_field = 3.5,
    .index_probe = 1900,
    .index_row = 1400,
    .step = 12,
    .decimal_step = 80,
    .text_step = 30,
    .hash_build = 80,
    .hash_probe = 70,
    .join_output = 130,
    .loop_pair = 40,
    .group_row = 130,
    .new_group = 700,
    .aggregate_row = 10,
    .sort_comparison = 25,
    .window_row = 150,
};

// What a row loses in the shapes that the server runs badly.
/// Lookups of sent keys are shared out over connections, but not below an aggregate that must give whole groups.
constexpr double kUnsplitRow = 2000;
/// The server has no statistics on sent rows. Where it joins several such inputs, it often takes a bad order.
constexpr double kBlindJoinRow = 1000;
/// Neither matters below this many rows.
constexpr double kFewRows = 4000;
/// Below a join, it aggregates into many groups in one process.
constexpr double kSubqueryRow = 300;
constexpr double kManyGroups = 200'000;

/// Nanoseconds on one core, for both ends together.
struct Transfer {
  double once;
  double row;
  double value;
  double decimal;
  double byte;
  double round_trips;
  double row_framing;  ///< In bytes.
};

constexpr double kValueFraming = 4;
constexpr Transfer kFetch{
    .once = 100'000, .row = 115, .value = 45, .decimal = 90, .byte = 1, .round_trips = 0, .row_framing = 7};
constexpr Transfer kTempTable{.once = 4'000'000,
                              .row = kTempTableRowNs,
                              .value = 70,
                              .decimal = 200,
                              .byte = 2,
                              .round_trips = 3,
                              .row_framing = 2};
constexpr Transfer kArrays{.once = 100'000, .row = 200, .value = 130, .decimal = 260, .byte = 4, .round_trips = 0};

/// 2 Gbit/s. Over loopback, moving bytes is work for the cores, and is counted there.
constexpr double kRemoteNsPerByte = 4;
/// It is not measured, so that plans do not vary with the machine's load.
constexpr double kLoopbackRoundTripMs = 0.1;

constexpr double kStartupMs = 1;
/// Planning a small query, which takes a round trip besides.
constexpr double kRunMs = 0.3;
constexpr double kCachedDiskNsPerByte = 0.15;
constexpr double kParallelEfficiency = 0.85;

Cost cost_of(const Transfer& transfer, const Shipment& shipment) {
  double row = transfer.row;
  for (const auto& column : shipment.columns) {
    row += wire_name(column.type) == "numeric" ? transfer.decimal : transfer.value;
  }
  // Each value and each row has a header on the wire.
  const double framing = transfer.row_framing + kValueFraming * static_cast<double>(shipment.columns.size());
  return {.cpu_ns = shipment.rows * row + shipment.bytes * transfer.byte,
          .network_bytes = shipment.bytes + shipment.rows * framing,
          .round_trips = transfer.round_trips,
          .serial_ns = transfer.once};
}

/// One process takes rows in.
Cost upload_cost(const Transfer& transfer, const Shipment& shipment) {
  Cost cost = cost_of(transfer, shipment);
  cost.serial_ns += std::exchange(cost.cpu_ns, 0);
  return cost;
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

bool reads_sent_rows(const NodePtr& root, const Source& source) {
  return std::ranges::any_of(post_order(root), [&](const NodePtr& node) {
    return node->is<Held>() || (node->is<Scan>() && node->as<Scan>()->table->platform != source.name);
  });
}

bool is_partial(const Node& node) {
  return node.is<Aggregate>() && node.as<Aggregate>()->phase == Aggregate::Phase::Partial;
}

const NodePtr& below_row_steps(const NodePtr& node) {
  return node->is<Filter>() || node->is<Project>() ? below_row_steps(node->inputs[0]) : node;
}

double lost_by_aggregate(const NodePtr& node, const Source& source, Estimates& estimates) {
  if (is_partial(*node)) return 0;
  const NodePtr& input = is_partial(*node->inputs[0]) ? node->inputs[0]->inputs[0] : node->inputs[0];
  const double rows = estimates.rows(input).expected;
  return rows >= kFewRows && reads_sent_rows(input, source) ? rows * kUnsplitRow : 0;
}

double lost_by_join(const NodePtr& node, const Source& source, Estimates& estimates) {
  double rows = 0;
  double lost = 0;
  for (const auto& input : node->inputs) {
    rows += estimates.rows(input).expected;
    const NodePtr& below = below_row_steps(input);
    if (below->is<Aggregate>() && estimates.rows(below).expected >= kManyGroups)
      lost += estimates.rows(below->inputs[0]).expected * kSubqueryRow;
  }
  const auto has_sent_rows = [&](const NodePtr& input) { return reads_sent_rows(input, source); };
  return lost + (rows >= kFewRows && std::ranges::all_of(node->inputs, has_sent_rows) ? rows * kBlindJoinRow : 0);
}

}  // namespace

std::vector<Method> server_methods(const NodePtr& node, const Source& source, Estimates& estimates) {
  std::vector<Method> methods = relational_methods(node, source.name, kProfile, estimates);
  const double lost = node->is<Aggregate>() ? lost_by_aggregate(node, source, estimates)
                      : node->is<Join>()    ? lost_by_join(node, source, estimates)
                                            : 0;
  for (Method& method : methods) method.cost.serial_ns += lost;
  return methods;
}

Rates server_rates(const Source& source, const Server& server) {
  const double round_trip_ms = server.is_local ? kLoopbackRoundTripMs : server.round_trip_ms;
  const size_t processes = std::min(source.threads, static_cast<size_t>(server.parallel_workers) + 1);
  return {.startup_ms = kStartupMs,
          .cores = std::max(static_cast<double>(processes) * kParallelEfficiency, 1.0),
          .disk_ns_per_byte = kCachedDiskNsPerByte,
          .network_ns_per_byte = server.is_local ? 0 : kRemoteNsPerByte,
          .round_trip_ms = round_trip_ms,
          .run_ms = kRunMs + round_trip_ms};
}

std::vector<Conversion> server_conversions(const Source& source, const Server& server) {
  const Rates rates = server_rates(source, server);
  std::vector<Conversion> conversions{{Channel::output_of(source.name), Channel::stream(), true,
                                       [](const Shipment& shipment) { return cost_of(kFetch, shipment); }, rates}};
  if (source.filters_only) return conversions;

  const auto free = [](const Shipment&) { return Cost{}; };
  if (takes_temp_tables(source, server)) {
    const auto upload = [&source](const Shipment& shipment) {
      return can_send(shipment, source) ? std::optional(upload_cost(kTempTable, shipment)) : std::nullopt;
    };
    conversions.push_back({Channel::table(), temp_table_channel(source), false, upload, rates});
    conversions.push_back({temp_table_channel(source), Channel::input_of(source.name), false, free, rates});
  }
  if (source.allows(feature::kArrays)) {
    // Arrays travel with each query, so their cost is on the edge that a loop pays in each iteration.
    const auto send = [&source](const Shipment& shipment) {
      return can_send(shipment, source) && fits_arrays(shipment) ? std::optional(upload_cost(kArrays, shipment))
                                                                 : std::nullopt;
    };
    conversions.push_back({Channel::table(), arrays_channel(source), false, free, rates});
    conversions.push_back({arrays_channel(source), Channel::input_of(source.name), false, send, rates});
  }
  return conversions;
}

}  // namespace dalang::postgres
