#include "dalang/native/random.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace dalang::native {
namespace {

/// When more than one position in so many is chosen, it is quicker to decide on each.
constexpr size_t kDenseRatio = 8;

double log_choose(double n, double k) {
  int sign = 0;  // std::lgamma writes it to a global.
  return ::lgamma_r(n + 1, &sign) - ::lgamma_r(k + 1, &sign) - ::lgamma_r(n - k + 1, &sign);
}

}  // namespace

size_t Random::failures(double log_miss) {
  constexpr double kNever = 0x1p62;
  return static_cast<size_t>(log_miss < 0 ? std::min(std::log(uniform()) / log_miss, kNever) : kNever);
}

size_t Random::hypergeometric(size_t total, size_t marked, size_t draws) {
  const size_t fewest = draws > total - marked ? draws - (total - marked) : 0;
  const size_t most = std::min(marked, draws);
  if (fewest == most) return most;
  const auto good = static_cast<double>(marked);
  const auto bad = static_cast<double>(total - marked);
  const auto n = static_cast<double>(draws);
  const size_t mode = std::clamp(static_cast<size_t>((n + 1) * (good + 1) / (good + bad + 2)), fewest, most);
  const auto m = static_cast<double>(mode);
  const double peak = std::exp(log_choose(good, m) + log_choose(bad, n - m) - log_choose(good + bad, n));
  // The chance of k + 1 over that of k.
  const auto ratio = [&](size_t count) {
    const auto k = static_cast<double>(count);
    return (good - k) * (n - k) / ((k + 1) * (bad - n + k + 1));
  };

  // Inversion, outwards from the mode. Rounding may leave a little of the unit interval, which is drawn again.
  constexpr double kNegligible = 1e-18;
  while (true) {
    double left = uniform() - peak;
    if (left <= 0) return mode;
    double above = peak;
    double under = peak;
    for (size_t step = 1; above + under > kNegligible; ++step) {
      above = mode + step <= most ? above * ratio(mode + step - 1) : 0;
      left -= above;
      if (left <= 0) return mode + step;
      under = step <= mode - fewest ? under / ratio(mode - step) : 0;
      left -= under;
      if (left <= 0) return mode - step;
    }
  }
}

void Random::choose(size_t total, size_t count, std::vector<size_t>& positions) {
  positions.resize(count);
  if (count == 0) return;
  if (count * kDenseRatio > total) {
    for (size_t position = 0, chosen = 0; chosen < count; ++position) {
      positions[chosen] = position;
      chosen += below(total - position) < count - chosen ? 1 : 0;
    }
    return;
  }

  // A counting sort on the top bits of the draws, which are made twice rather than stored, leaves them nearly in order.
  const int bits = static_cast<int>(std::bit_width(count));
  std::vector<uint32_t> starts((size_t{1} << bits) + 1);
  Random again = *this;
  for (size_t i = 0; i < count; ++i) ++starts[(next() >> (64 - bits)) + 1];
  for (size_t i = 1; i < starts.size(); ++i) starts[i] += starts[i - 1];
  for (size_t i = 0; i < count; ++i) {
    const uint64_t draw = again.next();
    positions[starts[draw >> (64 - bits)]++] = scale(draw, total);
  }
  for (size_t i = 1; i < count; ++i) {
    for (size_t j = i; j > 0 && positions[j] < positions[j - 1]; --j) std::swap(positions[j], positions[j - 1]);
  }

  positions.erase(std::ranges::unique(positions).begin(), positions.end());
  while (positions.size() < count) {
    const size_t position = below(total);
    const auto place = std::ranges::lower_bound(positions, position);
    if (place == positions.end() || *place != position) positions.insert(place, position);
  }
}

}  // namespace dalang::native
