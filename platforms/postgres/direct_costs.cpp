#include "direct_costs.h"

#include <algorithm>
#include <utility>

#include "costs.h"
#include "transaction.h"
#include "wire.h"

namespace dalang::postgres {
namespace {

/// Nanoseconds on one core of a server.
struct Handling {
  double once;
  double row;
  double value;
  double byte;
  double round_trips;  ///< Between this process and the server.
};

/// For both servers together, since one waits while the other works.
constexpr Handling kForeign{.once = 25e6, .row = kTempTableRowNs + 200, .value = 220, .byte = 4, .round_trips = 7};
constexpr Handling kJdbcRead{.once = 10e6, .row = 150, .value = 150, .byte = 2, .round_trips = 1};
constexpr Handling kJdbcWrite{.once = 40e6, .row = 1500, .value = 500, .byte = 4, .round_trips = 14};
/// Taking one copy of each part, and moving that into the job's transaction.
constexpr double kUnstagingRowNs = 900;

/// Both routes send values as text, each with its length.
constexpr double kTextGrowth = 1.5;
constexpr double kValueFraming = 4;

/// Ours, and one for the guest. A write needs one more, with which the guest looks at the table.
constexpr size_t kLeastConnectionsToRead = 2;
constexpr size_t kLeastConnectionsToWrite = 3;

Cost cost_of(const Handling& handling, const Shipment& shipment, const Source& source) {
  const double values = shipment.rows * static_cast<double>(shipment.columns.size());
  // The rates of an edge are those of our own link, which these bytes do not cross.
  const double link_ns = (shipment.bytes * kTextGrowth + values * kValueFraming) * source.direct.ns_per_byte;
  return {.cpu_ns = shipment.rows * handling.row + values * handling.value + shipment.bytes * handling.byte,
          .round_trips = handling.round_trips,
          .serial_ns = handling.once + link_ns};
}

Cost on_connections(Cost cost, double connections) {
  cost.serial_ns += std::exchange(cost.cpu_ns, 0) / connections;
  return cost;
}

bool crosses_jdbc(const Shipment& shipment) {
  return std::ranges::all_of(shipment.columns, [](const Column& column) { return jdbc_type(column.type).has_value(); });
}

bool lets_in(const Source& source, const std::string& engine, size_t connections) {
  return source.direct.engines.contains(engine) && source.max_connections >= connections;
}

bool takes_rows_of(const Source& source, const std::string& producer) {
  return source.temp_tables && !source.filters_only && !source.is_read_only &&
         source.allows(direct_feature(producer).c_str());
}

Cost no_cost(const Shipment& /*shipment*/) { return {}; }

}  // namespace

std::vector<Conversion> leaving_conversions(const Source& source, const Rates& rates) {
  if (source.direct.engines.empty()) return {};
  return {{Channel::output_of(source.name), foreign_channel(source), false, no_cost, rates},
          {Channel::output_of(source.name), jdbc_channel(source), false, no_cost, rates}};
}

std::vector<Conversion> foreign_conversions(const Source& producer, const Source& consumer, Pool& consumer_pool) {
  if (!lets_in(producer, consumer.name, kLeastConnectionsToRead) || !takes_rows_of(consumer, producer.name)) return {};
  const auto cost = [&producer](const Shipment& shipment) -> std::optional<Cost> {
    const auto has_type = [](const Column& column) { return wire_name(column.type).has_value(); };
    if (!std::ranges::all_of(shipment.columns, has_type)) return std::nullopt;
    return on_connections(cost_of(kForeign, shipment, producer), 1);
  };
  return {{.from = foreign_channel(producer),
           .to = Channel::input_of(consumer.name),
           .cost = cost,
           .rates = server_rates(consumer, consumer_pool.server()),
           .must_be_only_read = true,
           .needs_no_inputs = true,
           .preferred = producer.direct.is_preferred}};
}

std::optional<JdbcOffer> jdbc_read_offer(const std::string& engine, const Source& source, Pool& pool) {
  // No other session sees what a transaction has written.
  const bool has_written = pool.transaction() != nullptr && pool.transaction()->has_written();
  if (!lets_in(source, engine, kLeastConnectionsToRead) || has_written || !source.allows(feature::kSharedSnapshot))
    return std::nullopt;
  const auto connections = static_cast<double>(source.max_connections - 1);
  const auto cost = [&source, connections](const Shipment& shipment) -> std::optional<Cost> {
    if (!crosses_jdbc(shipment)) return std::nullopt;
    return on_connections(cost_of(kJdbcRead, shipment, source), connections);
  };
  return JdbcOffer{jdbc_channel(source), cost, connections, source.direct.is_preferred};
}

std::vector<Conversion> staging_conversions(const std::string& name, JdbcEngine& engine, const Source& source,
                                            Pool& pool) {
  // A staging table is a write, so only a job that writes to the source anyway may make one.
  if (pool.transaction() == nullptr || !lets_in(source, name, kLeastConnectionsToWrite) || !takes_rows_of(source, name))
    return {};
  const std::optional<JdbcOffer> offer = engine.offer_writes();
  if (!offer) return {};
  const double connections = std::min(offer->connections, static_cast<double>(source.max_connections - 2));
  const auto cost = [&source, connections, theirs = offer->cost](const Shipment& shipment) -> std::optional<Cost> {
    const std::optional<Cost> sending = crosses_jdbc(shipment) ? theirs(shipment) : std::nullopt;
    if (!sending) return std::nullopt;
    Cost both = cost_of(kJdbcWrite, shipment, source);
    both.cpu_ns += sending->cpu_ns;
    both.serial_ns += sending->serial_ns + shipment.rows * kUnstagingRowNs;
    return on_connections(both, connections);
  };
  const Rates rates = server_rates(source, pool.server());
  return {{.from = offer->channel,
           .to = staging_channel(source),
           .cost = cost,
           .rates = rates,
           .preferred = source.direct.is_preferred},
          {staging_channel(source), Channel::input_of(source.name), false, no_cost, rates}};
}

}  // namespace dalang::postgres
