// What is known about tables, and what is estimated about a plan's rows.
#pragma once

#include <optional>
#include <vector>

#include "dalang/plan/cardinality.h"
#include "dalang/plan/plan.h"

namespace DALANG_API dalang {

/// Positions are numbers as they are, dates in days since 1970, and times and timestamps in microseconds.
struct ColumnStatistics {
  std::optional<double> distinct;
  std::optional<double> null_fraction;
  std::optional<double> average_bytes;
  std::optional<double> min;
  std::optional<double> max;
  /// Common values, with the share of all rows that has each.
  std::vector<std::pair<Value, double>> common;
  /// From 0 to 1: how closely the rows are stored in this column's order.
  double clustering = 0;
  /// In ascending order: values that cut the rows, other than NULLs and common values, into parts of one size. The
  /// first and the last are near the least and the greatest. None, or at least two.
  std::vector<Value> histogram;
};

struct TableStatistics {
  Cardinality rows;
  double bytes = 0;                       ///< As stored.
  std::vector<ColumnStatistics> columns;  ///< One for each field, or none.
  /// How many times slower than its platform's usual scan this table's is, as for a CSV file.
  double scan_factor = 1;
  /// Into how many parts it is cut that a scan can skip by their least and greatest values, as row groups; or 0.
  double blocks = 0;
};

/// The optimizer's estimates, as a platform sees them when it prices work.
class Estimates {
 public:
  virtual ~Estimates() = default;
  virtual Cardinality rows(const NodePtr& node) = 0;
  /// The bytes of one row in a channel.
  virtual double row_bytes(const NodePtr& node) = 0;
  virtual double distinct(const NodePtr& node, const Expr& expr) = 0;
  virtual const TableStatistics& table(const SourceTable& table) = 0;
  /// The share of its table's rows for which predicates over a scan's columns hold.
  virtual double selectivity(const Scan& scan, const Exprs& predicates) = 0;
  /// The least and the greatest position of an expression's values, if they are known.
  virtual std::optional<std::pair<double, double>> range(const NodePtr& node, const Expr& expr) = 0;
  /// The nanoseconds of one call of an Extension's function, if an earlier run or a trial has shown them.
  virtual std::optional<double> call_ns(const NodePtr& node) = 0;
};

}  // namespace DALANG_API dalang
