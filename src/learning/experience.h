// How the sightings of one thing add up, and what may be concluded from them later.
#pragma once

#include "dalang/plan/cardinality.h"
#include "learning/run_record.h"

namespace dalang {

/// The index stores these as they are, so there is no padding.
struct Experience {
  uint64_t key = 0;
  uint64_t stamp = 0;
  int64_t time = 0;  ///< Of the last sighting.
  double value = 0;
  float guess = 0;
  float size = 0;
  float deviation = 0;  ///< The logarithm of the factor by which it was lately wrong.
  uint16_t count = 0;
  uint8_t surprises = 0;  ///< How many of the last sightings in a row were far from the one before.
  uint8_t at_least = 0;

  void add(const Sighting& seen, int64_t now);
  bool has_expired(int64_t now) const;
};

/// A node as it is planned now.
struct Circumstances {
  Cardinality guess;
  double size = 0;
  bool same_statistics = true;
  bool repeated = false;
  int64_t now = 0;
};

/// From Rows and AtLeast. Nothing if the guess is as good.
std::optional<Cardinality> rows_from_count(const Experience& past, const Circumstances& present);
/// From Ratio. Nothing unless the guess was wrong by about the same factor for several constants.
std::optional<Cardinality> rows_from_ratio(const Experience& past, const Circumstances& present);
/// From Share.
Cardinality rows_from_share(const Experience& past, const Cardinality& input, int64_t now);

/// The factor, 1 or more, between two numbers of rows. A row or two make little difference.
double rows_apart(double a, double b);

}  // namespace dalang
