#include "planner_advice.h"

#include <algorithm>
#include <cmath>

#include "server_plan.h"
#include "table.h"

namespace dalang::postgres {
namespace {

/// Finding a row through an index, against reading it in sequence.
constexpr double kLookupWork = 8;
/// The work from which workers pay, for each byte of `parallel_read_size`: 60 ms or so at its default.
constexpr double kParallelWorkPerByte = 0.01;
/// Compiling our long expressions takes up to seconds.
constexpr double kLeastWorkForJit = 50e6;
/// EXPLAIN takes a round trip and plans the query once more.
constexpr double kWorkPerExplainedJoin = 50'000;
constexpr double kWorkPerRoundTripMs = 50'000;
constexpr size_t kMostExplainedBytes = 512 << 10;
/// In the server's units of cost: about a tenth of a second.
constexpr double kNegligibleCost = 10'000;
/// Before version 18, the server adds this for each step that it was told to avoid.
constexpr double kDisabledCost = 1e10;

double rows_of(const Fragment& fragment, const Node& node) {
  const auto found = fragment.estimates.find(&node);
  return found != fragment.estimates.end() ? found->second.rows : 0;
}

}  // namespace

bool uses_index(const Fragment& fragment, const Node& scan) {
  const auto found = fragment.estimates.find(&scan);
  return found != fragment.estimates.end() && found->second.uses_index;
}

double estimated_work(const Fragment& fragment) {
  double work = 0;
  std::map<const Node*, double> lookups;  // What a join takes to find the rows of an input, and those that it finds.
  const Nodes nodes = post_order(fragment.root);
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    const Node& at = **node;
    const double rows = rows_of(fragment, at);
    if (at.is<Join>()) {
      for (size_t side = 0; side < 2; ++side) {
        lookups[at.inputs[side].get()] = rows + rows_of(fragment, *at.inputs[1 - side]);
      }
      work += rows;
    } else if (const auto* scan = at.as<Scan>()) {
      const double found = lookups.contains(&at) ? std::min(rows, lookups.at(&at)) : rows;
      work += uses_index(fragment, at) ? kLookupWork * found : std::max(rows, as_postgres(*scan->table).extent.rows);
    }
  }
  return work;
}

PlannerAdvice::PlannerAdvice(const Fragment& fragment, const HeldInputs* inputs, const PostgresDialect& dialect)
    : fragment_(fragment),
      server_(dialect.server()),
      work_(estimated_work(fragment)),
      least_parallel_work_(kParallelWorkPerByte * static_cast<double>(dialect.source().parallel_read_size)) {
  for (const auto& node : post_order(fragment.root)) {
    joins_ += node->is<Join>() ? 1 : 0;
    if (const auto* scan = node->as<Scan>()) knows_all_tables_ &= as_postgres(*scan->table).extent.pages > 0;
  }
  // An input's real size is known by now.
  double surprise = 1;
  if (inputs != nullptr) {
    for (const auto& [slot, rows] : *inputs) {
      surprise = std::max(surprise, static_cast<double>(rows.size()) / (fragment.inputs[slot].estimated_rows + 1));
    }
  }
  work_ *= surprise;
}

bool PlannerAdvice::wants_workers() const {
  return joins_ > 0 && server_.parallel_workers > 0 && work_ >= least_parallel_work_;
}

bool PlannerAdvice::is_worth_explaining(const Query& query) const {
  size_t bytes = 0;
  for (const auto& parameter : query.parameters) bytes += parameter.bytes.size();
  // The server's estimates go astray in a join, and then mislead it in the next.
  return joins_ >= 2 && !fragment_.repeated && bytes <= kMostExplainedBytes &&
         work_ >= kWorkPerExplainedJoin * static_cast<double>(joins_) + kWorkPerRoundTripMs * server_.round_trip_ms;
}

void PlannerAdvice::withdraw(Connection& connection) {
  for (const auto* setting :
       {"min_parallel_table_scan_size", "min_parallel_index_scan_size", "parallel_setup_cost", "enable_nestloop"}) {
    connection.defer(std::string("SET LOCAL ") + setting + " TO DEFAULT");
  }
}

void PlannerAdvice::give(const Query& query, Connection& connection, const Patience& patience) const {
  if (knows_all_tables_ && !fragment_.estimates.empty() && work_ < kLeastWorkForJit) connection.defer(kNoJit);
  if (wants_workers()) {
    // The server goes by the size of the table that leads a plan, and overlooks the lookups that follow from it.
    connection.defer("SET LOCAL min_parallel_table_scan_size = 0");
    connection.defer("SET LOCAL min_parallel_index_scan_size = 0");
    connection.defer("SET LOCAL parallel_setup_cost = 200");
  }
  if (!is_worth_explaining(query)) return;
  const ServerPlan own = explain(query, fragment_, connection, patience);
  if (own.hidden_cost < std::max(own.cost, kNegligibleCost)) return;
  connection.defer("SAVEPOINT advice");
  connection.defer("SET LOCAL enable_nestloop = off");
  connection.defer(kNoJit);
  const ServerPlan hashed = explain(query, fragment_, connection, patience);
  if (std::fmod(hashed.cost, kDisabledCost) + hashed.hidden_cost >= own.cost + own.hidden_cost) {
    connection.defer("ROLLBACK TO advice");
  }
}

}  // namespace dalang::postgres
