// One query or command, from its request to the release of its answers.
#pragma once

#include "server_session.h"

namespace dalang::spark {

/// Gives each answer to `take` exactly once and in order, whatever happens to the connection. If `take` throws or the
/// watch is stopped, Spark's jobs for the plan are stopped.
void execute_plan(ServerSession& session, wire::Plan plan, const std::function<void(wire::ExecuteResponse&)>& take,
                  const Watch& watch);
/// The same, for the rows of a query.
void collect_rows(ServerSession& session, wire::Plan plan, const std::function<void(SharedBytes)>& give,
                  const Watch& watch);

}  // namespace dalang::spark
