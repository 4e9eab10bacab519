// What the estimator believes about a node's rows.
#pragma once

#include <map>

#include "dalang/platform/statistics.h"

namespace dalang {

struct ColumnProfile {
  double distinct = 1;
  bool measured = false;  ///< If not, `distinct` is only an upper bound.
  double null_fraction = 0;
  double bytes = 8;
  std::optional<double> min;
  std::optional<double> max;
  /// Before any filter: the rows of the table that it comes from, and its distinct values there.
  double table_rows = 1;
  double table_distinct = 1;
  /// Null once a filter on the column has changed how its values are spread.
  const std::vector<std::pair<Value, double>>* common = nullptr;
};

using ColumnProfiles = std::map<ColumnId, ColumnProfile>;

struct Profile {
  Cardinality rows;
  ColumnProfiles columns;

  /// Changes the number of rows, and with it how many distinct values are left.
  void resize(Cardinality to);
};

/// A share of rows: the best guess, the factor by which it may be off, and the confidence in that.
struct Selectivity {
  double share = 1;
  double spread = 1;
  double confidence = 1;

  Selectivity operator*(const Selectivity& other) const;
};

Cardinality operator*(const Cardinality& a, const Cardinality& b);
Cardinality operator*(const Cardinality& rows, const Selectivity& selectivity);

double default_bytes(const Type& type);
/// The profile of an expression over these columns of so many rows.
ColumnProfile profile_of(const Expr& expr, const ColumnProfiles& columns, double rows);

/// The share of rows for which all predicates hold. It narrows `columns` to those rows' ranges.
Selectivity apply_predicates(const Exprs& predicates, ColumnProfiles& columns, double rows);

}  // namespace dalang
