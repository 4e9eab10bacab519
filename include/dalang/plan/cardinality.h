#pragma once

#include "dalang/export.h"

namespace DALANG_API dalang {

/// A number of rows: the best guess, and an interval that holds the truth with the given confidence.
struct Cardinality {
  double expected = 0;
  double low = 0;
  double high = 0;
  double confidence = 1;

  static Cardinality exact(double rows) { return {rows, rows, rows, 1}; }
  /// `rows`, give or take a factor.
  static Cardinality about(double rows, double factor, double confidence) {
    return {rows, rows / factor, rows * factor, confidence};
  }
};

}  // namespace DALANG_API dalang
