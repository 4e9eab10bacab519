#include "learning/experience.h"

#include <algorithm>
#include <cmath>

namespace dalang {
namespace {

constexpr double kSecondsPerDay = 86'400;
constexpr double kLifeDays = 90;
/// The interval is twice as wide after this time.
constexpr double kFadingDays = 14;

// Factors on either side of an estimate.
constexpr double kLeastSpread = 1.25;  ///< Data changes before its statistics do.
constexpr double kChangedSpread = 2;
constexpr double kOpaqueSpread = 4;  ///< Until more runs agree.
constexpr double kIterationSpread = 4;
constexpr double kUnendedSpread = 100;

constexpr double kSurprise = 4;
constexpr double kMostGrowth = 10;
constexpr int kFewestConstants = 3;
constexpr double kConsistent = 2;
constexpr double kWorthCorrecting = 1.5;

double days_since(int64_t time, int64_t now) { return std::max(static_cast<double>(now - time), 0.0) / kSecondsPerDay; }

double spread_of(const Experience& past, int64_t now) {
  return kLeastSpread * std::exp(past.deviation) * (1 + days_since(past.time, now) / kFadingDays);
}

double confidence_in(const Experience& past, int64_t now) { return 0.9 - 0.4 * days_since(past.time, now) / kLifeDays; }

double growth_of(double now, double then) { return (now + 1) / (then + 1); }

/// Rows may grow with their tables, as a filter's do, or stay, as a grouping's. The guess knows which is likelier.
double scaled_rows(const Experience& past, double guess, double size) {
  const double growth = growth_of(size, past.size);
  const double guessed = guess > 0 && past.guess > 0 ? guess / past.guess : growth;
  return past.value * std::clamp(guessed, std::min(growth, 1.0), std::max(growth, 1.0));
}

/// An estimate, with room for these rows too.
Cardinality widened(Cardinality guess, double rows) {
  return {guess.expected, std::min(guess.low, rows), std::max(guess.high, rows), guess.confidence};
}

}  // namespace

double rows_apart(double a, double b) { return (std::max(a, b) + 2) / (std::min(a, b) + 2); }

bool Experience::has_expired(int64_t now) const { return count == 0 || days_since(time, now) > kLifeDays; }

void Experience::add(const Sighting& seen, int64_t now) {
  using enum Sighting::Kind;
  const bool is_first = has_expired(now);
  if (seen.kind == AtLeast && !is_first && seen.value <= value) return;
  if (is_first || seen.kind == AtLeast || seen.kind == Run || at_least != 0) {
    *this = {.key = seen.key, .value = seen.value, .deviation = seen.opaque ? std::log(float{kOpaqueSpread}) : 0};
  } else {
    const double error = seen.kind == Rows ? std::log(rows_apart(seen.value, scaled_rows(*this, seen.guess, seen.size)))
                                           : std::abs(std::log(seen.value / value));
    const bool surprises_now = error > std::log(kSurprise);
    surprises = surprises_now ? std::min(surprises + 1, UINT8_MAX) : 0;
    // A ratio is for constants never seen, so one that did not fit must be remembered for longer.
    deviation = static_cast<float>(std::max(error, deviation * (seen.kind == Ratio ? 0.8 : 0.5)));
    // The last count is the best there is. Other figures are noisy, so they are averaged unless they jump.
    const bool replaces = seen.kind == Rows || (surprises_now && seen.kind != Ratio);
    value = replaces ? seen.value : value * std::pow(seen.value / value, std::max(1.0 / (count + 1), 0.3));
  }
  count = std::min(count + 1, UINT16_MAX);
  time = now;
  stamp = seen.stamp;
  guess = static_cast<float>(seen.guess);
  size = static_cast<float>(seen.size);
  at_least = seen.kind == AtLeast ? 1 : 0;
}

std::optional<Cardinality> rows_from_count(const Experience& past, const Circumstances& present) {
  const Cardinality& guess = present.guess;
  const double rows = scaled_rows(past, guess.expected, present.size);
  double spread = spread_of(past, present.now) * (present.repeated ? kIterationSpread : 1);
  double confidence = confidence_in(past, present.now);
  if (!present.same_statistics) {
    const double growth = rows_apart(present.size, past.size);
    if (growth > kMostGrowth) return std::nullopt;
    // Growth does not explain the new guess, so the statistics know something that the earlier run did not.
    const bool has_news = rows_apart(guess.expected, past.guess) > growth * kChangedSpread;
    if (has_news && rows_apart(guess.expected, rows) > kChangedSpread) return widened(guess, rows);
    spread *= std::max(growth, kChangedSpread);
    confidence *= 0.8;
  }
  if (past.surprises > 1) return widened(guess, rows);
  if (past.at_least != 0) {
    if (guess.expected >= rows) return std::nullopt;
    return Cardinality{2 * rows, rows / spread, std::max(guess.high, rows * kUnendedSpread), confidence / 2};
  }
  // Expecting no row at all makes everything above look free.
  const Cardinality counted{std::max(rows, 1.0), std::floor(rows / spread), std::ceil((rows + 1) * spread), confidence};
  // However few rows have changed, they may be just those that the conditions ask for.
  return present.same_statistics ? counted : widened(counted, guess.expected);
}

std::optional<Cardinality> rows_from_ratio(const Experience& past, const Circumstances& present) {
  const bool is_consistent = past.count >= kFewestConstants && past.deviation <= std::log(kConsistent);
  if (!is_consistent || std::max(past.value, 1 / past.value) < kWorthCorrecting) return std::nullopt;
  const double rows = std::max((present.guess.expected + 1) * past.value - 1, 1.0);
  const auto corrected =
      Cardinality::about(rows, kConsistent * spread_of(past, present.now), 0.7 * confidence_in(past, present.now));
  // These constants may be the exception.
  return widened(corrected, present.guess.expected);
}

Cardinality rows_from_share(const Experience& past, const Cardinality& input, int64_t now) {
  const double spread = spread_of(past, now);
  const double rows = std::max(input.expected * past.value, std::min(input.expected, 1.0));
  return {rows, input.low * past.value / spread, std::max(rows, input.high * past.value * spread),
          std::min(input.confidence, confidence_in(past, now))};
}

}  // namespace dalang
