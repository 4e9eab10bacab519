// What the estimator believes about a node's rows. A profile owns all that it refers to.
#pragma once

#include <map>
#include <memory>

#include "dalang/platform/statistics.h"

namespace dalang {

class Distribution;

/// A place in a column's order: the shares of its rows and of its distinct values that come before it.
struct Rank {
  double rows = 0;
  double values = 0;
};

/// The middle and the width of values that gather around one, as sums and counts of groups do.
struct Moments {
  double mean = 0;
  double variance = 0;
};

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
  /// How many values its own are drawn from. Filters on the column narrow this; those on other columns do not.
  double domain = 1;

  /// Columns of one origin come from the same rows, such as a scan's. 0 is none.
  ColumnId origin = 0;
  double origin_rows = 1;  ///< How many of those rows are left.
  /// If it is part of a key of its table, the number of columns in that key. Otherwise 0.
  size_t key_size = 0;

  /// How the values were spread in the table, and the part of them that filters have left. It may be null.
  std::shared_ptr<const Distribution> distribution;
  Rank from;
  Rank to{1, 1};
  std::optional<Moments> moments;

  /// For when its values are no longer spread as they were.
  void forget_spread();
  /// The share of its rows and of its values that lie within these positions.
  Rank share_within(double least, double greatest) const;
};

using ColumnProfiles = std::map<ColumnId, ColumnProfile>;

struct Profile {
  Cardinality rows;
  ColumnProfiles columns;

  /// Changes the number of rows, and with it how many distinct values are left.
  void resize(Cardinality to);
};

/// A share of rows: the best guess, and an interval that holds the truth with the given confidence.
struct Selectivity {
  double share = 1;
  double low = share;
  double high = share;
  double confidence = 1;

  /// `share`, give or take a factor, but no more than all.
  static Selectivity about(double share, double factor, double confidence);
  Selectivity complement() const;
  Selectivity operator*(const Selectivity& other) const;
};

Cardinality operator*(const Cardinality& a, const Cardinality& b);
Cardinality operator*(const Cardinality& rows, const Selectivity& selectivity);

/// How many of `distinct` values are left when only a share of their `rows` is.
double surviving_values(double distinct, double rows, double kept);

double default_bytes(const Type& type);
ColumnProfile unknown_column(const Type& type, double rows);

}  // namespace dalang
