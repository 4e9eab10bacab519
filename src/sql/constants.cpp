#include <fmt/format.h>

#include "dalang/sqlgen/duckdb_dialect.h"
#include "dalang/text.h"
#include "sql/front_end.h"
#include "sqlgen/expression_writer.h"

namespace dalang {

std::vector<Value> evaluate_constants(const Exprs& expressions, EmbeddedConnection& connection) {
  const DuckDbDialect dialect;
  ExpressionWriter writer(dialect);
  std::vector<std::string> items;
  for (const auto& expr : expressions) {
    std::string sql = dialect.output(writer.write(*expr, {}), expr->type);
    // A longer interval could not leave DuckDB, and yet the query may do without that.
    if (expr->type == TypeId::Interval) sql = fmt::format("CASE WHEN abs(hour({0})) < 2562047 THEN {0} END", sql);
    items.push_back("TRY(" + sql + ")");
  }
  return connection.rows("SELECT " + join(items, ", ")).at(0);
}

}  // namespace dalang
