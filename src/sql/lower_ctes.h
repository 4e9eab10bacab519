// DuckDB's CTEs and the references to them. A plain one is shared through Reuse, and a recursive one is a Loop.
#pragma once

#include "sql/lowered.h"

namespace dalang {

class Ctes {
 public:
  explicit Ctes(ColumnFactory& columns) : columns_(columns) {}

  void define(const Json& cte, Lowered query);
  /// `term` lowers the recursive term, in which references to the CTE read the loop's variable. All positions of
  /// `base` and of the term must be columns.
  Lowered recursive(const Json& cte, const Lowered& base, const std::function<Lowered()>& term);
  Lowered reference(const Json& reference);

 private:
  ColumnFactory& columns_;
  std::map<uint64_t, Lowered> defined_;
  std::map<uint64_t, Loop> open_;  ///< Those in whose recursive term we are.
};

}  // namespace dalang
