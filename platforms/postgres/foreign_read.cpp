// Everything that postgres_fdw needs is made and dropped inside the job's transaction, under a name of its own. No
// other session ever sees it, and the server undoes it if this process dies.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "dalang/sqlgen/writer.h"
#include "dalang/text.h"
#include "direct_inputs.h"
#include "direct_values.h"
#include "foreign_tables.h"
#include "left_query.h"

namespace dalang::postgres {
namespace {

/// So high that the planner sends whatever makes the rows fewer, and that a scan's cost tells how many cross.
constexpr double kTupleCost = 10;
/// The ordinary route is better once this many rows cross for each that the optimizer priced.
constexpr double kMostRowsPerPricedRow = 20;
constexpr double kNegligibleRows = 1e6;

constexpr std::string_view kRights = R"(
SELECT (SELECT has_foreign_data_wrapper_privilege(w.oid, 'USAGE') FROM pg_foreign_data_wrapper w
        WHERE fdwname = 'postgres_fdw'),
       current_setting('is_superuser') = 'on', current_setting('statement_timeout'), current_setting('jit'),
       current_setting('enable_mergejoin'), current_setting('enable_nestloop'))";

/// What CREATE EXTENSION does. That would make every other job that needs it wait until this one ends.
constexpr std::string_view kOwnWrapper = R"(
CREATE FUNCTION pg_temp.{0}_handler() RETURNS fdw_handler
  AS '$libdir/postgres_fdw', 'postgres_fdw_handler' LANGUAGE C STRICT;
CREATE FUNCTION pg_temp.{0}_validator(text[], oid) RETURNS void
  AS '$libdir/postgres_fdw', 'postgres_fdw_validator' LANGUAGE C STRICT;
CREATE FOREIGN DATA WRAPPER {0} HANDLER pg_temp.{0}_handler VALIDATOR pg_temp.{0}_validator)";

/// A statement's text and parameters may be logged, and shown to other sessions. The data of a COPY are not. The
/// handler keeps the inner statement out of an error's context.
constexpr std::string_view kAddPassword = R"(
DO $$ BEGIN
  BEGIN
    PERFORM set_config('pg_stat_statements.track_utility', 'off', true);
  EXCEPTION WHEN insufficient_privilege THEN NULL;
  END;
  EXECUTE format('ALTER USER MAPPING FOR CURRENT_USER SERVER {0} OPTIONS (password %L)', (TABLE pg_temp.{0}_login));
EXCEPTION WHEN OTHERS OR query_canceled THEN RAISE USING ERRCODE = SQLSTATE, MESSAGE = SQLERRM;
END $$;
DROP TABLE pg_temp.{0}_login)";

double crossing_rows(const nlohmann::json& step) {
  if (step.value("Node Type", "") == "Foreign Scan") return step.value("Total Cost", 0.0) / kTupleCost;
  double rows = 0;
  for (const auto& input : step.value("Plans", nlohmann::json::array())) rows += crossing_rows(input);
  return rows;
}

class ForeignRead {
 public:
  ForeignRead(const DirectInput& into, const ForeignQuery& query)
      : into_(into), query_(query), producer_(query.left.dialect.source()) {}

  void run() {
    require_direct_access(producer_, query_.left.dialect.server());
    const ForeignFragment foreign = over_foreign_tables(query_.left.fragment, name_);
    if (!writes_all(foreign.fragment.root, into_.dialect)) throw SourceError("it has no exact form of their query.");
    const Query rows = write_query(foreign.fragment, into_.dialect, {.is_subquery = true});

    const Result before = std::move(execute(std::string(kRights)).back());
    const bool has_wrapper = !before.is_null(0, 0);
    if (has_wrapper ? !before.flag(0, 0) : !before.flag(0, 1)) {
      throw SourceError(fmt::format("a superuser must first {}GRANT USAGE ON FOREIGN DATA WRAPPER postgres_fdw there.",
                                    has_wrapper ? "" : "CREATE EXTENSION postgres_fdw and "));
    }
    if (!has_wrapper) defer(fmt::format(kOwnWrapper, name_));
    create_server(has_wrapper ? "postgres_fdw" : name_);
    check_witness(before.bytes(0, 2));

    for (const std::string& statement : foreign.tables) defer(statement);
    // A nested loop would ask the producer once for each row. foreign_tables.cpp says why nothing may be merged.
    defer("SET LOCAL jit = off; SET LOCAL enable_mergejoin = off; SET LOCAL enable_nestloop = off");
    if (!producer_.direct.is_preferred) check_plan(rows);
    execute(fmt::format("INSERT INTO {} {}", into_.table, checked_rows_sql(rows, DirectForm::Wire)));
    query_.count.note(into_.connection.changed_rows());

    defer(fmt::format("SET LOCAL jit = {}; SET LOCAL enable_mergejoin = {}; SET LOCAL enable_nestloop = {}",
                      before.bytes(0, 3), before.bytes(0, 4), before.bytes(0, 5)));
    execute(has_wrapper ? fmt::format("DROP SERVER {} CASCADE", name_)
                        : fmt::format("DROP FUNCTION pg_temp.{0}_handler, pg_temp.{0}_validator CASCADE", name_));
  }

 private:
  /// Only execute() may follow, so it can be several statements.
  void defer(std::string sql) const { into_.connection.defer(std::move(sql)); }
  std::vector<Result> execute(const std::string& sql) const { return into_.connection.run(sql, into_.patience); }

  void create_server(const std::string& wrapper) const {
    Options options = query_.left.login.for_libpq(into_.dialect.source().name, name_);
    const auto user = options.extract("user");
    const auto password = options.extract("password");
    options.merge(Options{{"use_remote_estimate", "true"},
                          {"fdw_tuple_cost", fmt::format("{}", kTupleCost)},
                          {"keep_connections", "false"},
                          {"updatable", "false"}});
    std::vector<std::string> list;
    for (const auto& [key, value] : options) list.push_back(key + " " + quote_text(value));
    defer(kWatchClient);
    defer(fmt::format("CREATE SERVER {} FOREIGN DATA WRAPPER {} OPTIONS ({})", name_, wrapper, join(list, ", ")));
    defer(fmt::format("CREATE USER MAPPING FOR CURRENT_USER SERVER {} OPTIONS (user {})", name_,
                      quote_text(user.mapped())));
    if (password.empty()) return;
    into_.connection.begin_copy_in(
        fmt::format("CREATE TEMP TABLE {0}_login (password text); COPY pg_temp.{0}_login FROM STDIN (FORMAT csv)",
                    name_),
        into_.patience);
    into_.connection.copy_in(quote_name(password.mapped()) + "\n", into_.patience);
    into_.connection.end_copy_in(into_.patience);
    defer(fmt::format(kAddPassword, name_));
  }

  /// The address may lead elsewhere from there, as `localhost` does, and perhaps to tables of the same names.
  void check_witness(std::string_view statement_timeout) const {
    const ForeignQuery::Witness& witness = query_.witness;
    defer(fmt::format(
        "CREATE FOREIGN TABLE pg_temp.{0}_sessions (pid int4, datid oid, backend_start timestamptz) SERVER {0} "
        "OPTIONS (schema_name 'pg_catalog', table_name 'pg_stat_activity', use_remote_estimate 'false')",
        name_));
    // postgres_fdw does not heed libpq's connect_timeout.
    defer(fmt::format("SET LOCAL statement_timeout = {}",
                      std::min<int64_t>(producer_.connect_timeout.count(), INT32_MAX)));
    const std::string started = witness.start.empty() ? "" : " AND backend_start = " + quote_text(witness.start);
    const std::string advice = fmt::format("If it reaches {} at another address than we do, set {}.",
                                           quote_name(producer_.name), producer_.key("direct_address"));
    try {
      const auto found = execute(fmt::format("SELECT pid FROM pg_temp.{}_sessions WHERE pid = {} AND datid = {}{}",
                                             name_, witness.pid, witness.database, started));
      if (found.back().rows() == 0) throw SourceError("the address leads to another server from there. " + advice);
    } catch (const TransientError& error) {
      const std::string_view message = error.what();
      const bool timed_out = message.find(into_.dialect.source().key("statement_timeout")) != std::string_view::npos;
      throw TransientError(fmt::format("{} {}", timed_out ? "it gets no answer in time." : message, advice));
    }
    defer("SET LOCAL statement_timeout = " + quote_text(statement_timeout));
  }

  /// What postgres_fdw does not send is computed here, from more rows than the fragment gives.
  void check_plan(const Query& rows) const {
    const auto results = execute("EXPLAIN (FORMAT JSON) " + rows.sql);
    const nlohmann::json plan = nlohmann::json::parse(results.back().bytes(0, 0)).at(0).at("Plan");
    if (plan.value("Node Type", "") == "Foreign Scan" && !plan.contains("Filter")) return;
    const double crossing = crossing_rows(plan);
    if (crossing <= kNegligibleRows + kMostRowsPerPricedRow * query_.left.fragment.estimated_rows) return;
    throw SourceError(fmt::format("it would fetch about {:.0f} rows to compute about {:.0f}.", crossing,
                                  query_.left.fragment.estimated_rows));
  }

  const DirectInput& into_;
  const ForeignQuery& query_;
  const Source& producer_;
  const std::string name_ = "dalang_fdw_" + random_token();
};

}  // namespace

void fill_through_fdw(const DirectInput& into, const ForeignQuery& query) { ForeignRead(into, query).run(); }

}  // namespace dalang::postgres
