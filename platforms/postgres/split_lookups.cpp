#include "split_lookups.h"

#include <algorithm>

#include "crew.h"
#include "dalang/plan/effects.h"
#include "input_joins.h"
#include "planner_advice.h"

namespace dalang::postgres {
namespace {

/// What a unit of estimated_work() weighs against `parallel_read_size`: a row of a typical table.
constexpr double kRowBytes = 150;
/// The work that takes as long as the round trips of one more connection, for each millisecond that one takes.
constexpr double kWorkPerRoundTripMs = 40'000;
/// Each connection reads the other tables and inputs for itself. These are small enough for that.
constexpr int64_t kSmallTablePages = 512;
constexpr double kSmallInputRows = 20'000;
/// With so many times more keys than expected, it may be better to read the whole table, once.
constexpr double kMostSurprise = 4;

/// The input whose parts give the parts of a node's rows.
struct Driver {
  size_t slot;
  ColumnSet keys;  ///< The columns in which rows from different parts always differ.
};

bool is_cheap_to_repeat(const Node& node, const Fragment& fragment) {
  if (const auto* input = node.as<Input>()) return fragment.inputs[input->slot].estimated_rows <= kSmallInputRows;
  if (const auto* scan = node.as<Scan>()) {
    const PostgresTable& table = as_postgres(*scan->table);
    // Only rows that are in this server's heaps are sure to be the same for every connection.
    return table.extent.pages > 0 && (uses_index(fragment, node) || table.extent.pages <= kSmallTablePages);
  }
  return (node.is<Filter>() || node.is<Project>()) && is_cheap_to_repeat(*node.inputs[0], fragment);
}

std::optional<Driver> find_driver(const Node& node, const Fragment& fragment, const Source& source) {
  if (node.is<Filter>() || node.is<Project>()) return find_driver(*node.inputs[0], fragment, source);
  if (const auto* aggregate = node.as<Aggregate>()) {
    const auto below = find_driver(*node.inputs[0], fragment, source);
    if (!below || !aggregate->sets.empty()) return std::nullopt;
    Driver driver{below->slot};
    for (const auto& [column, expr] : aggregate->groups) {
      const auto* ref = expr->as<ColumnRef>();
      if (ref != nullptr && below->keys.contains(ref->id)) driver.keys.insert(column.id);
    }
    return driver.keys.empty() && aggregate->phase != Aggregate::Phase::Partial ? std::nullopt : std::optional(driver);
  }
  const auto* join = node.as<Join>();
  if (join == nullptr || join->kind == JoinKind::Full) return std::nullopt;
  if (const auto own = as_input_join(node, fragment, source); own && !own->keys.empty() && own->keys[0].is_indexed) {
    const Scan& scan = *own->scan->as<Scan>();
    if (uses_index(fragment, *own->scan) && is_cheap_to_repeat(*own->scan, fragment)) {
      const InputJoin::Key& key = own->keys[0];
      return Driver{own->input->slot, {own->input->columns[key.column].id, scan.columns[*key.scanned].id}};
    }
  }
  for (size_t side = 0; side < (join->kind == JoinKind::Inner ? 2 : 1); ++side) {
    if (!is_cheap_to_repeat(*node.inputs[1 - side], fragment)) continue;
    if (auto driver = find_driver(*node.inputs[side], fragment, source)) return driver;
  }
  return std::nullopt;
}

bool is_repeatable(const Fragment& fragment, const Source& source) {
  bool repeatable = std::ranges::all_of(
      fragment.inputs, [&](const FragmentInput& input) { return input.channel == arrays_channel(source); });
  for (const auto& node : post_order(fragment.root)) {
    for_each_expr(node->op, [&](const ExprPtr& expr) { repeatable &= !is_volatile(*expr); });
  }
  return repeatable;
}

}  // namespace

size_t lookup_connections(const Fragment& fragment, const HeldInputs* inputs, const PostgresDialect& dialect) {
  const Source& source = dialect.source();
  const auto driver = find_driver(*fragment.root, fragment, source);
  if (!driver || !is_repeatable(fragment, source)) return 1;
  const double expected = std::max(fragment.inputs[driver->slot].estimated_rows, 1.0);
  const double keys = inputs != nullptr ? static_cast<double>(inputs->at(driver->slot).size()) : expected;
  if (keys > kMostSurprise * expected) return 1;
  const double least_work =
      std::max({static_cast<double>(source.parallel_read_size) / kRowBytes / 2,
                kWorkPerRoundTripMs * (dialect.server().is_local ? 0 : dialect.server().round_trip_ms), 1.0});
  const double shares = std::min(estimated_work(fragment) * keys / expected / least_work, keys);
  return static_cast<size_t>(std::clamp(shares, 1.0, static_cast<double>(most_connections(source))));
}

void run_split_lookups(const Fragment& fragment, const HeldInputs& inputs, StageIo& io, const PostgresDialect& dialect,
                       Lease lease, std::vector<Lease> spares) {
  const size_t slot = find_driver(*fragment.root, fragment, dialect.source()).value().slot;
  const std::vector<HeldRows> parts = inputs.at(slot).cut(spares.size() + 1);
  const auto look_up = [&](size_t part) {
    return [&, part](Connection& connection, const Patience& patience) {
      HeldInputs share = inputs;
      share.at(slot) = parts[part];
      const Query query = write_query(fragment, dialect, {.inputs = &share});
      // Every connection would read a whole table for itself.
      for (const char* statement : {kReadOnly, "SET LOCAL enable_seqscan = off", kNoWorkers, kNoJit}) {
        connection.defer(statement);
      }
      Decoder decoder(query.columns, dialect.source(), io.output);
      fetch(query, connection, decoder, patience);
      decoder.flush();
    };
  };
  Crew crew(io.stop);
  for (size_t part = 1; part < parts.size(); ++part) crew.add(std::move(spares[part - 1]), look_up(part));
  spares.clear();
  crew.finish(std::move(lease), look_up(0));
}

}  // namespace dalang::postgres
