// Other sessions must see the table that an engine fills, so unlike all else that a job makes, it is committed. The
// job's transaction holds an advisory lock with its name. A table whose lock is free was left by a job that died.
#include <fmt/format.h>

#include "dalang/text.h"
#include "direct_inputs.h"
#include "direct_values.h"
#include "guest_login.h"
#include "transaction.h"
#include "wire.h"

namespace dalang::postgres {
namespace {

constexpr std::string_view kPrefix = "dalang_staging_";
constexpr std::string_view kComment = "Rows on their way into another table. dalang drops it.";

/// Beside the written table, the rows are open to no other roles than that is.
constexpr std::string_view kSchema = R"(
SELECT quote_ident(nspname) FROM pg_namespace
WHERE nspname = ANY ((parse_ident({0}))[1] || current_schemas(false)::text[]) AND nspname !~ '^pg_'
  AND has_schema_privilege(oid, 'CREATE')
ORDER BY array_position((parse_ident({0}))[1] || current_schemas(false)::text[], nspname::text) LIMIT 1)";

constexpr std::string_view kLeftOver = R"(
SELECT relnamespace::regnamespace, relname FROM pg_class
WHERE CASE WHEN relkind = 'r' AND relname ~ '^{}[0-9a-f]{{16}}$' AND pg_has_role(relowner, 'USAGE')
      THEN obj_description(oid, 'pg_class') = {} AND pg_try_advisory_xact_lock({}) END)";

std::string lock_key(const std::string& name_sql) {
  return fmt::format("('x' || right({}, 16))::bit(64)::int8", name_sql);
}

std::string drop_sql(std::string_view schema, const std::string& name) {
  return fmt::format("{0}; DROP MATERIALIZED VIEW IF EXISTS {1}.{2}_taken; DROP TABLE IF EXISTS {1}.{2}",
                     end_sessions_sql(name), schema, name);
}

void sweep(Connection& aside, const Source& source, const Patience& patience) {
  const auto found =
      run_aside(aside, source, fmt::format(kLeftOver, kPrefix, quote_text(kComment), lock_key("relname")), patience);
  for (int row = 0; row < found.back().rows(); ++row) {
    clean_up_aside(source, drop_sql(found.back().bytes(row, 0), std::string(found.back().bytes(row, 1))));
  }
}

}  // namespace

/// Its destructor drops it, if it was made.
class StagingTable {
 public:
  StagingTable(Source source, std::string schema, std::string name)
      : source_(std::move(source)), schema_(std::move(schema)), name_(std::move(name)) {}
  ~StagingTable() { clean_up_aside(source_, drop_sql(schema_, name_)); }
  StagingTable(const StagingTable&) = delete;
  StagingTable& operator=(const StagingTable&) = delete;

  std::string sql() const { return schema_ + "." + name_; }
  std::string taken_sql() const { return sql() + "_taken"; }

  void create(const std::vector<Type>& types, const Patience& patience) const {
    std::vector<std::string> columns;
    for (const Type& type : types) {
      columns.push_back(fmt::format("c{} {}", columns.size(), wire_name(jdbc_type(type).value()).value()));
    }
    run(patience, [&](Connection& aside) {
      sweep(aside, source_, patience);
      return fmt::format(
          "CREATE UNLOGGED TABLE {0} ({1}, part int4, attempt int8 DEFAULT txid_current()) "
          "WITH (autovacuum_enabled = false); COMMENT ON TABLE {0} IS {2}",
          sql(), join(columns, ", "), quote_text(kComment));
    });
  }

  /// Takes each part from the first transaction that added it. The job's snapshot is older than all of those, but
  /// REFRESH writes frozen rows, which every snapshot sees.
  void take_one_copy(const Patience& patience) const {
    run(patience, [&](Connection& /*aside*/) {
      return fmt::format(
          "CREATE MATERIALIZED VIEW {1} AS SELECT * FROM {0} WHERE (part, attempt) IN "
          "(SELECT part, min(attempt) FROM {0} GROUP BY part) WITH NO DATA; "
          "SET LOCAL jit = off; SET LOCAL enable_nestloop = off; SET LOCAL enable_mergejoin = off; "
          "REFRESH MATERIALIZED VIEW {1}",
          sql(), taken_sql());
    });
  }

 private:
  /// Each step has a connection of its own, so that the engine can have that one meanwhile.
  void run(const Patience& patience, const std::function<std::string(Connection&)>& write) const {
    Connection aside(source_);
    try {
      run_aside(aside, source_, write(aside), patience);
    } catch (const Cancelled&) {
      aside.abandon(Patience::up_to(kCleanUpTime));
      throw;
    }
  }

  Source source_;
  std::string schema_;
  std::string name_;
};

void fill_through_staging(const DirectInput& into, const JdbcStorable& rows) {
  const Source& source = into.dialect.source();
  const std::string name = std::string(kPrefix) + random_token();
  const JdbcLogin login = GuestLogin(into.connection, source).for_jdbc(rows.engine(), name, true);

  into.connection.defer(fmt::format("SELECT pg_advisory_xact_lock({})", lock_key(quote_text(name))));
  const auto schemas = into.connection.run(
      fmt::format(kSchema, into.written.empty() ? "NULL" : quote_text(into.written)), into.patience);
  if (schemas.back().rows() == 0) {
    throw SourceError("its role needs the CREATE privilege on the table's schema, or on one of its search path.");
  }
  const auto table = std::make_shared<const StagingTable>(source, std::string(schemas.back().bytes(0, 0)), name);
  const std::vector<Type> types = types_of(channel_fields(into.input.columns));
  table->create(types, into.patience);
  const int64_t count = rows.store({login, table->sql(), into.pool.unopened() - 1}, into.patience.stop);
  table->take_one_copy(into.patience);

  std::vector<std::string> values;
  for (const Type& type : types) values.push_back(from_jdbc_sql(fmt::format("c{}", values.size()), type));
  into.pool.transaction()->drop_afterwards(table);
  into.connection.run(
      fmt::format("INSERT INTO {} SELECT {} FROM {}", into.table, join(values, ", "), table->taken_sql()),
      into.patience);
  // A crash of the server empties an unlogged table, and a wrong address may lead to a copy of it.
  if (into.connection.changed_rows() != count) {
    throw SourceError(fmt::format("{} rows were sent, but {} arrived.", count, into.connection.changed_rows()));
  }
}

}  // namespace dalang::postgres
