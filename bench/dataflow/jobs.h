// The jobs' records and the work on one record. Both C++ contenders call these functions, so that their times differ
// only by how they run them.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace bench {

// Word count.

using WordCounts = std::vector<std::pair<std::string, int64_t>>;

inline bool is_separator(char c) { return c <= ' ' && (c == ' ' || c == '\t' || c == '\n'); }

template <class Emit>
void for_each_word(std::string_view text, Emit&& emit) {
  const char* const end = text.data() + text.size();
  for (const char* next = text.data(); next != end;) {
    const char* const start = next;
    while (next != end && !is_separator(*next)) ++next;
    if (next != start) emit(std::string_view(start, next));
    if (next != end) ++next;
  }
}

// K-means. A centroid that has no points stays where it is.

struct Point {
  double x;
  double y;
};

inline std::vector<Point> initial_centroids(const std::vector<Point>& points, size_t clusters) {
  if (clusters == 0 || clusters > points.size()) throw std::invalid_argument("clusters must be from 1 to the points");
  return {points.begin(), points.begin() + clusters};
}

inline size_t nearest(Point point, std::span<const Point> centroids) {
  size_t best = 0;
  double least = std::numeric_limits<double>::infinity();
  for (size_t i = 0; i < centroids.size(); ++i) {
    const double dx = point.x - centroids[i].x;
    const double dy = point.y - centroids[i].y;
    const double distance = dx * dx + dy * dy;
    best = distance < least ? i : best;
    least = distance < least ? distance : least;
  }
  return best;
}

// Logistic regression by mini-batch SGD, from weights of zero.

using Features = std::array<double, 8>;

struct LabelledPoint {
  Features features;
  double label;  ///< 0 or 1.
};

inline double dot(const Features& a, const Features& b) {
  double sum = 0;
  for (size_t i = 0; i < a.size(); ++i) sum += a[i] * b[i];
  return sum;
}

inline Features add(Features a, const Features& b) {
  for (size_t i = 0; i < a.size(); ++i) a[i] += b[i];
  return a;
}

inline Features scale(Features a, double factor) {
  for (double& value : a) value *= factor;
  return a;
}

inline double probability(const Features& weights, const Features& features) {
  return 1 / (1 + std::exp(-dot(weights, features)));
}

inline Features gradient(const Features& weights, const LabelledPoint& point) {
  return scale(point.features, probability(weights, point.features) - point.label);
}

/// Steps shrink, so that every fair sampler ends near the same weights. Iterations count from 0.
inline Features descend(const Features& weights, const Features& mean_gradient, double rate, size_t iteration) {
  return add(weights, scale(mean_gradient, -rate / std::sqrt(iteration + 1.0)));
}

inline double mean_loss(const Features& weights, std::span<const LabelledPoint> points) {
  double sum = 0;
  for (const LabelledPoint& point : points) {
    sum += std::log1p(std::exp((1 - 2 * point.label) * dot(weights, point.features)));
  }
  return sum / points.size();
}

}  // namespace bench
