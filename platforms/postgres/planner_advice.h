// Settings for the server's planner, where our estimates say more than its own. They end with the lease.
#pragma once

#include "query.h"

namespace dalang::postgres {

constexpr auto kNoWorkers = "SET LOCAL max_parallel_workers_per_gather = 0";
constexpr auto kNoJit = "SET LOCAL jit = off";

/// Whether the optimizer priced the scan as read through an index.
bool uses_index(const Fragment& fragment, const Node& scan);
/// The fragment's work, in units of one row of a sequential scan. The tables behind a view do not count.
double estimated_work(const Fragment& fragment);

class PlannerAdvice {
 public:
  PlannerAdvice(const Fragment& fragment, const HeldInputs* inputs, const PostgresDialect& dialect);

  /// Whether the work is worth starting the server's parallel workers.
  bool wants_workers() const;
  /// Defers the settings for the fragment's query. For big joins it first looks at the server's plan.
  void give(const Query& query, Connection& connection, const Patience& patience) const;
  /// Defers their end, for a lease whose work is kept. JIT is off throughout a transaction that writes.
  static void withdraw(Connection& connection);

 private:
  bool is_worth_explaining(const Query& query) const;

  const Fragment& fragment_;
  const Server& server_;
  double work_;
  double least_parallel_work_;
  size_t joins_ = 0;
  bool knows_all_tables_ = true;
};

}  // namespace dalang::postgres
