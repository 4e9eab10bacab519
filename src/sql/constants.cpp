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
  for (const auto& expr : expressions)
    items.push_back("TRY(" + dialect.output(writer.write(*expr, {}), expr->type) + ")");
  return connection.rows("SELECT " + join(items, ", ")).at(0);
}

}  // namespace dalang
