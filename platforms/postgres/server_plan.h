// The server's plan for a query, judged by our estimates.
#pragma once

#include "query.h"

namespace dalang::postgres {

/// In the server's units.
struct ServerPlan {
  double cost = 0;
  /// What its nested loops cost besides, if they run as often as the fragment's estimates say.
  double hidden_cost = 0;
};

ServerPlan explain(const Query& query, const Fragment& fragment, Connection& connection, const Patience& patience);

}  // namespace dalang::postgres
