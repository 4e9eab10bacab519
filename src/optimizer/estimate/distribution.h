// How a column's values are spread in its table. All shares here are of the rows that are not NULL.
#pragma once

#include "optimizer/estimate/profile.h"

namespace dalang {

/// A value as estimates order it: its position (see ColumnStatistics), or its bytes.
using Point = std::variant<double, std::string>;

/// Nothing for NULL, for what is not finite, and for types whose order estimates do not know.
std::optional<Point> point_of(const Value& value, const Type& type);
/// The same for a literal; nothing for any other expression.
std::optional<Point> point_of(const Expr& expr);

class Distribution {
 public:
  struct Common {
    Point point;
    double share;
  };

  /// Null if the statistics say nothing of the values.
  static std::shared_ptr<const Distribution> of(const ColumnStatistics& statistics, const Type& type, double distinct);
  static std::shared_ptr<const Distribution> even(double min, double max, double distinct);
  /// Of a boolean that is true for that share of rows.
  static std::shared_ptr<const Distribution> of_truth(double share);

  /// In ascending order.
  const std::vector<Common>& common() const { return common_; }
  /// The share of rows without a common value.
  double rest() const { return rest_; }
  /// Into how many parts a histogram cuts those rows; 1 if only their bounds are known, and 0 if not even they are.
  size_t parts() const { return bounds_.empty() ? 0 : bounds_.size() - 1; }
  /// The histogram's values, which are as good as a sample of those rows.
  const std::vector<Point>& bounds() const { return bounds_; }

  /// Whether it knows where all rows lie, as below() needs.
  bool is_ordered() const;
  /// What comes before `point`, or up to it.
  Rank below(const Point& point, bool inclusive) const;
  bool is_common(const Point& point) const { return find(point) != nullptr; }
  double frequency(const Point& point) const;
  /// How many times more rows than an average value the most common one has.
  double skew() const { return skew_; }
  /// Nothing unless it is ordered and has positions.
  std::optional<Moments> moments() const;

 private:
  const Common* find(const Point& point) const;
  double histogram_below(const Point& point, bool inclusive) const;

  std::vector<Common> common_;
  std::vector<Point> bounds_;
  double rest_ = 1;
  double rest_values_ = 1;
  double skew_ = 1;
};

/// Whether the column's values were not counted because a sample met hardly any twice.
inline bool has_many_values(const ColumnProfile& column) {
  return !column.measured && column.distribution && column.distribution->parts() > 1;
}

}  // namespace dalang
