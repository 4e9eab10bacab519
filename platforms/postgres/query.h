#pragma once

#include "dalang/platform/platform.h"
#include "decoder.h"
#include "dialect.h"
#include "inputs.h"

namespace dalang::postgres {

/// Comes before every query. The end of the lease undoes it.
constexpr auto kReadOnly = "SET TRANSACTION READ ONLY;";

/// A fragment as SQL, and the columns that it gives.
struct Query {
  std::string sql;
  std::vector<ResultColumn> columns;
};

/// The scan, if the fragment does nothing else but filter and project it.
const Scan* only_scan(const Fragment& fragment);

/// `restriction`, if any, gives one more condition on a table from its alias.
Query write_query(const Fragment& fragment, const PostgresDialect& dialect, const Source& source,
                  const std::function<std::string(const std::string& alias)>& restriction = {},
                  const std::string& table_prefix = kInputTablePrefix);

/// Runs a query whose temporary tables are filled, and pushes its rows to the stage's output.
void run_query(const Query& query, const std::vector<Parameter>& parameters, Connection& connection,
               const Source& source, StageIo& io);

}  // namespace dalang::postgres
