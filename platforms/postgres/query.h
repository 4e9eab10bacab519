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
  std::vector<Parameter> parameters;
};

struct QueryOptions {
  /// The rows of the inputs that are arrays. Without them, the text is only to be shown.
  const HeldInputs* inputs = nullptr;
  /// Gives one more condition on the fragment's one table, from its alias.
  std::function<std::string(const std::string& alias)> restriction;
  std::string table_prefix = kInputTablePrefix;
  /// Whether the server's parallel workers should be able to share out the inputs' rows.
  bool for_workers = false;
  /// Whether the rows stay on the server, which must then do all that the decoder would.
  bool for_write = false;
  /// Whether more SQL reads the rows, and checks them as the decoder would.
  bool is_subquery = false;
};

std::vector<TablePtr> scanned_tables(const std::vector<const Fragment*>& fragments);

Query write_query(const Fragment& fragment, const PostgresDialect& dialect, const QueryOptions& options = {});

/// Runs a query whose temporary tables are filled, in one round trip with what the connection has deferred.
void fetch(const Query& query, Connection& connection, Decoder& decoder, const Patience& patience);

/// Runs a whole fragment on one connection, with the planner's settings that suit it, and pushes its rows to the
/// stage's output.
void run_query(const Fragment& fragment, const PostgresDialect& dialect, QueryOptions options, Connection& connection,
               StageIo& io);

}  // namespace dalang::postgres
