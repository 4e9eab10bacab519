// One SELECT that is being put together. Operators merge into it for as long as SQL's order of clauses allows.
#pragma once

#include "sqlgen/expression_writer.h"

namespace dalang {

struct Select {
  /// The last step of evaluation that is in use.
  enum class Phase : uint8_t { Rows, Grouped, Windowed, Limited };
  struct OrderKey {
    std::string sql;
    std::string suffix;
  };

  Phase phase = Phase::Rows;
  Scope scope;
  std::string from;
  bool joined = false;  ///< `from` is a join.
  /// Some rows are dropped by a join or a subquery, so that `where` alone does not say which rows count.
  bool hides_filters = false;
  std::vector<std::string> where;
  std::string group_by;
  std::vector<std::string> having;
  std::vector<OrderKey> order;
  std::string limit;
  bool sealed = false;  ///< As a subquery, the engine will not merge it into its reader.

  std::string text(const std::vector<std::string>& items) const;
};

}  // namespace dalang
