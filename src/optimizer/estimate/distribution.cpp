#include "optimizer/estimate/distribution.h"

#include <algorithm>
#include <cmath>

namespace dalang {
namespace {

/// The shares of common values are rounded, so they may miss the whole by this much.
constexpr double kRounding = 1e-4;

/// Text as a number, from the few bytes that follow the first `skipped`.
double text_position(const std::string& text, size_t skipped) {
  constexpr size_t kBytes = 6;
  double position = 0;
  for (size_t i = skipped; i < skipped + kBytes; ++i) {
    position = position * 256 + (i < text.size() ? static_cast<uint8_t>(text[i]) : 0);
  }
  return position;
}

/// How far `point` is on the way from `low` to `high`, which enclose it.
double interpolate(const Point& low, const Point& point, const Point& high) {
  const auto fraction = [](double a, double x, double b) {
    return b > a ? std::clamp((x - a) / (b - a), 0.0, 1.0) : 0.5;
  };
  if (low.index() != point.index() || high.index() != point.index()) return 0.5;
  if (const auto* number = std::get_if<double>(&point)) {
    return fraction(std::get<double>(low), *number, std::get<double>(high));
  }
  const auto& first = std::get<std::string>(low);
  const auto& last = std::get<std::string>(high);
  const auto shared = static_cast<size_t>(std::ranges::mismatch(first, last).in1 - first.begin());
  return fraction(text_position(first, shared), text_position(std::get<std::string>(point), shared),
                  text_position(last, shared));
}

}  // namespace

std::optional<Point> point_of(const Value& value, const Type& type) {
  if (const auto* number = std::get_if<Int128>(&value)) return decimal_to_double(*number, type.scale());
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  const auto* real = std::get_if<double>(&value);
  return real != nullptr && std::isfinite(*real) ? std::optional<Point>(*real) : std::nullopt;
}

std::optional<Point> point_of(const Expr& expr) {
  const auto* literal = expr.as<Literal>();
  return literal != nullptr ? point_of(literal->value, expr.type) : std::nullopt;
}

std::shared_ptr<const Distribution> Distribution::of(const ColumnStatistics& statistics, const Type& type,
                                                     double distinct) {
  Distribution result;
  const double present = std::max(1 - statistics.null_fraction.value_or(0), kRounding);
  for (const auto& [value, share] : statistics.common) {
    auto point = point_of(value, type);
    if (!point || !(share > 0)) continue;
    result.common_.push_back({std::move(*point), std::min(share / present, 1.0)});
    result.rest_ = std::max(result.rest_ - share / present, 0.0);
    result.skew_ = std::max(result.skew_, share / present * distinct);
  }
  std::ranges::sort(result.common_, {}, &Common::point);
  result.rest_values_ = std::max(distinct - static_cast<double>(result.common_.size()), 1.0);

  // An enum's labels are not in the order of their bytes.
  for (size_t i = 0; i < statistics.histogram.size() && type.id() != TypeId::Enum; ++i) {
    if (auto point = point_of(statistics.histogram[i], type)) result.bounds_.push_back(std::move(*point));
  }
  // A database may have sorted text by another collation.
  std::ranges::sort(result.bounds_);
  if (result.bounds_.size() < 2) {
    result.bounds_.clear();
    if (statistics.min && statistics.max && std::isfinite(*statistics.max - *statistics.min)) {
      result.bounds_ = {*statistics.min, std::max(*statistics.min, *statistics.max)};
    }
  }
  if (result.common_.empty() && result.bounds_.empty()) return nullptr;
  return std::make_shared<const Distribution>(std::move(result));
}

std::shared_ptr<const Distribution> Distribution::even(double min, double max, double distinct) {
  Distribution result;
  result.bounds_ = {min, max};
  result.rest_values_ = std::max(distinct, 1.0);
  return std::make_shared<const Distribution>(std::move(result));
}

std::shared_ptr<const Distribution> Distribution::of_truth(double share) {
  Distribution result;
  result.common_ = {{0.0, 1 - share}, {1.0, share}};
  result.rest_ = 0;
  return std::make_shared<const Distribution>(std::move(result));
}

bool Distribution::is_ordered() const { return !bounds_.empty() || rest_ < 100 * kRounding; }

const Distribution::Common* Distribution::find(const Point& point) const {
  const auto found = std::ranges::lower_bound(common_, point, {}, &Common::point);
  return found != common_.end() && found->point == point ? &*found : nullptr;
}

double Distribution::histogram_below(const Point& point, bool inclusive) const {
  if (bounds_.empty()) return 0.5;
  if (inclusive ? point < bounds_.front() : point <= bounds_.front()) return 0;
  if (inclusive ? point >= bounds_.back() : point > bounds_.back()) return 1;
  // A value that fills several parts is passed only when it is included.
  const auto next = inclusive ? std::ranges::upper_bound(bounds_, point) : std::ranges::lower_bound(bounds_, point);
  const double passed = static_cast<double>(next - bounds_.begin() - 1) + interpolate(*std::prev(next), point, *next);
  // Each value takes up a step of its own.
  const double step = 1 / rest_values_;
  return passed / static_cast<double>(parts()) * (1 - step) + (inclusive ? step : 0);
}

Rank Distribution::below(const Point& point, bool inclusive) const {
  const double part = histogram_below(point, inclusive);
  const double others = rest_ > kRounding ? rest_values_ : 0;
  Rank rank{rest_ * part, others * part};
  for (const auto& [value, share] : common_) {
    if (inclusive ? value > point : value >= point) break;
    rank = {rank.rows + share, rank.values + 1};
  }
  return {std::min(rank.rows, 1.0), rank.values / std::max(others + static_cast<double>(common_.size()), 1.0)};
}

double Distribution::frequency(const Point& point) const {
  if (const Common* found = find(point)) return found->share;
  const auto repeats = static_cast<double>(std::ranges::equal_range(bounds_, point).size());
  return rest_ * std::max(1 / rest_values_, repeats > 1 ? (repeats - 1) / static_cast<double>(parts()) : 0);
}

std::optional<Moments> Distribution::moments() const {
  if (!is_ordered()) return std::nullopt;
  double mean = 0;
  double square = 0;
  for (const auto& [point, share] : common_) {
    const auto* x = std::get_if<double>(&point);
    if (x == nullptr) return std::nullopt;
    mean += share * *x;
    square += share * *x * *x;
  }
  for (size_t i = 0; i < parts(); ++i) {
    const auto* a = std::get_if<double>(&bounds_[i]);
    const auto* b = std::get_if<double>(&bounds_[i + 1]);
    if (a == nullptr || b == nullptr) return std::nullopt;
    const double share = rest_ / static_cast<double>(parts());
    mean += share * (*a + *b) / 2;
    square += share * (*a * *a + *a * *b + *b * *b) / 3;
  }
  return std::isfinite(square) ? std::optional(Moments{mean, std::max(square - mean * mean, 0.0)}) : std::nullopt;
}

}  // namespace dalang
