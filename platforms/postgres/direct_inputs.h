// An input's temporary table, filled with rows that do not pass through this process.
#pragma once

#include "dalang/platform/direct.h"
#include "dalang/platform/platform.h"
#include "dialect.h"
#include "pool.h"

namespace dalang::postgres {

class ForeignQuery;

struct DirectInput {
  const std::string& table;
  const FragmentInput& input;
  const std::string& written;  ///< The table that the stage writes, if any.
  const PostgresDialect& dialect;
  Pool& pool;
  Connection& connection;
  Patience patience;
};

/// Creates the table and fills it. At any fault it declines, with a remark. If the fault is in the data, the next plan
/// meets it on the ordinary route, which knows what to call it.
void fill_directly(const DirectInput& into, const RemoteRows& rows, StageIo& io);

// These fill a table that exists.
void fill_through_fdw(const DirectInput& into, const ForeignQuery& query);
void fill_through_staging(const DirectInput& into, const JdbcStorable& rows);

}  // namespace dalang::postgres
