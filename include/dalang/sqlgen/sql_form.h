// How a plugin teaches an SQL engine a new operator.
#pragma once

#include "dalang/plan/custom.h"
#include "dalang/platform/cost.h"

namespace DALANG_API dalang {

struct SqlForm : Implementation {
  std::string platform;  ///< The kind: `duckdb`, `postgres`, `sqlite`.
  /// One SELECT in the engine's SQL, with exactly the operator's meaning. Each input is text that can follow FROM,
  /// needs an alias, and may be used once. Its columns, and those of the result, are called c0, c1 and so on.
  /// Text in them compares by bytes, and the result's columns are cast to the operator's types.
  std::function<std::string(const std::vector<std::string>& inputs)> write;
  /// From the rows of its inputs and its own. If empty, each of those rows costs as much as grouping one.
  std::function<Cost(const std::vector<double>& input_rows, double rows)> cost;
};

/// Null if the operator has none for that kind of platform.
inline const SqlForm* find_sql_form(const CustomOperator& op, std::string_view platform) {
  return op.find<SqlForm>([&](const SqlForm& form) { return form.platform == platform; });
}

}  // namespace DALANG_API dalang
