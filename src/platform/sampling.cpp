#include "dalang/platform/sampling.h"

#include <algorithm>
#include <cmath>
#include <random>

namespace dalang {
namespace {

/// A value seen less often in a sample may be there by chance.
constexpr size_t kCommonCount = 4;
constexpr size_t kHistogramParts = 25;
/// With fewer repeats, a sample cannot tell a key from a column with a few rows for each value.
constexpr double kFewestRepeats = 2;
constexpr double kDeviations = 2;
constexpr double kConfidence = 0.9;

/// For two values of one column.
bool precedes(const Value& a, const Value& b) {
  if (const auto* number = std::get_if<Int128>(&a)) return *number < std::get<Int128>(b);
  if (const auto* real = std::get_if<double>(&a)) return *real < std::get<double>(b);
  return std::get<std::string>(a) < std::get<std::string>(b);
}

double clustering_of(const std::vector<Value>& values) {
  double rises = 0;
  double falls = 0;
  for (size_t i = 1; i < values.size(); ++i) {
    rises += precedes(values[i - 1], values[i]) ? 1 : 0;
    falls += precedes(values[i], values[i - 1]) ? 1 : 0;
  }
  return rises + falls > 0 ? std::abs(rises - falls) / (rises + falls) : 1;
}

std::vector<Value> histogram_of(const std::vector<Value>& sorted) {
  if (sorted.size() < 2) return {};
  const size_t parts = std::min(kHistogramParts, sorted.size() - 1);
  std::vector<Value> bounds;
  for (size_t part = 0; part <= parts; ++part) bounds.push_back(sorted[part * (sorted.size() - 1) / parts]);
  return bounds;
}

void describe_values(ColumnStatistics& column, std::vector<Value> values, const Type& type, double sampled_rows,
                     double table_rows) {
  column.clustering = clustering_of(values);
  std::ranges::sort(values, precedes);
  double distinct = 0;
  double singles = 0;
  std::vector<Value> others;
  for (auto run = values.begin(); run != values.end();) {
    const auto end = std::upper_bound(run, values.end(), *run, precedes);
    const auto count = static_cast<size_t>(end - run);
    ++distinct;
    singles += count == 1 ? 1 : 0;
    widen_range(column, *run, type);
    if (count >= kCommonCount) {
      column.common.emplace_back(*run, static_cast<double>(count) / sampled_rows);
    } else {
      others.insert(others.end(), run, end);
    }
    run = end;
  }
  column.histogram = histogram_of(others);
  const auto seen = static_cast<double>(values.size());
  const double share = std::min(sampled_rows / table_rows, 1.0);
  if (share < 1 && seen - distinct < kFewestRepeats) return;
  // The more values were seen only once, the more were missed.
  column.distinct = seen * distinct / (seen - singles + singles * share);
}

}  // namespace

std::vector<double> sample_places(int count) {
  std::mt19937_64 random;
  std::vector<double> places;
  for (int i = 0; i < count; ++i) {
    const int start = i - i % 2;
    const double within = std::ldexp(static_cast<double>(random() >> 24), -40);
    places.push_back((start + within * std::min(count - start, 2)) / count);
  }
  std::ranges::sort(places);
  return places;
}

ColumnStatistics describe_sample(ColumnSample sample, const Type& type, size_t sampled_rows, double table_rows) {
  ColumnStatistics column;
  if (sample.nulls == 0 && sample.bytes == 0 && sample.values.empty()) return column;
  const auto rows = static_cast<double>(sampled_rows);
  column.null_fraction = static_cast<double>(sample.nulls) / rows;
  if ((type == TypeId::Text || type == TypeId::Blob) && sample.nulls < sampled_rows) {
    column.average_bytes = sample.bytes / static_cast<double>(sampled_rows - sample.nulls);
  }
  if (!sample.values.empty()) describe_values(column, std::move(sample.values), type, rows, table_rows);
  return column;
}

void widen_range(ColumnStatistics& column, const Value& value, const Type& type) {
  const auto* number = std::get_if<Int128>(&value);
  const auto* real = std::get_if<double>(&value);
  if (number == nullptr && (real == nullptr || !std::isfinite(*real))) return;
  const double position = number != nullptr ? decimal_to_double(*number, type.scale()) : *real;
  column.min = std::min(column.min.value_or(position), position);
  column.max = std::max(column.max.value_or(position), position);
}

// Wilson's interval, which holds also for no hits.
Cardinality scaled_up(double hits, double tried, double table_rows) {
  const double square = kDeviations * kDeviations;
  const double middle = hits + square / 2;
  const double spread = kDeviations * std::sqrt(hits * (tried - hits) / tried + square / 4);
  const double each = table_rows / (tried + square);
  const double expected = table_rows * std::max(hits, 0.5) / tried;
  return {expected, std::clamp((middle - spread) * each, 0.0, expected), std::max((middle + spread) * each, expected),
          kConfidence};
}

}  // namespace dalang
