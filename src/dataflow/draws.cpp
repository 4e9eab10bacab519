#include "dalang/native/draws.h"

#include <algorithm>
#include <cmath>
#include <random>

namespace dalang::native {
namespace {

/// A Bernoulli sample starts a generator for each so many positions, so that a worker can begin anywhere.
constexpr size_t kBernoulliStretch = size_t{1} << 16;
constexpr size_t kDrawsInStretch = 1024;

void divide(const DrawStretch& whole, size_t parts, Random& random, std::vector<DrawStretch>& stretches) {
  if (whole.draws == 0) return;
  if (parts == 1) return stretches.push_back({whole.first, whole.rows, whole.draws, random.next()});
  const size_t rows = whole.rows / parts * (parts / 2);
  const size_t draws = random.hypergeometric(whole.rows, rows, whole.draws);
  divide({whole.first, rows, draws}, parts / 2, random, stretches);
  divide({whole.first + rows, whole.rows - rows, whole.draws - draws}, parts - parts / 2, random, stretches);
}

}  // namespace

uint64_t any_seed() {
  std::random_device device;
  return std::uniform_int_distribution<uint64_t>()(device);
}

Random draw_generator(uint64_t seed, std::span<const int64_t> iterations) {
  Random random(seed);
  for (const int64_t iteration : iterations) random = Random(random.next() + static_cast<uint64_t>(iteration));
  return random;
}

BernoulliDraw::BernoulliDraw(double fraction, Random random)
    : log_miss_(std::log1p(-std::clamp(fraction, 0.0, 1.0))), key_(random.next()) {}

void BernoulliDraw::choose(size_t first, size_t count, std::vector<uint32_t>& offsets) {
  offsets.clear();
  for (size_t at = first; at < first + count; at = passed_) {
    const size_t stretch = at / kBernoulliStretch;
    const size_t start = stretch * kBernoulliStretch;
    if (passed_ <= start || passed_ > at) {
      random_ = Random(key_ + stretch);
      next_ = start + random_.failures(log_miss_);
    }
    passed_ = std::min(first + count, start + kBernoulliStretch);
    for (; next_ < passed_; next_ += 1 + random_.failures(log_miss_)) {
      if (next_ >= at) offsets.push_back(static_cast<uint32_t>(next_ - first));
    }
  }
}

size_t ReservoirDraw::enter() {
  const size_t slot = next_ < size_ ? next_ : random_.below(size_);
  if (++next_ >= size_) {
    chance_ *= std::exp(std::log(random_.uniform()) / static_cast<double>(size_));
    next_ += random_.failures(std::log1p(-chance_));
  }
  return slot;
}

void divide_draw(size_t rows, size_t size, Random random, std::vector<DrawStretch>& stretches) {
  stretches.clear();
  const size_t draws = std::min(size, rows);
  divide({0, rows, draws}, (draws + kDrawsInStretch - 1) / kDrawsInStretch, random, stretches);
}

std::vector<size_t> drawn_positions(const Draw& draw, size_t rows, Random random) {
  const auto size = static_cast<size_t>(draw.size);
  std::vector<size_t> positions;
  if (size == 0) return positions;
  if (draw.method == Draw::Method::Reservoir) {
    positions.resize(std::min(size, rows));
    for (ReservoirDraw reservoir(size, random); reservoir.next() < rows;) {
      const size_t position = reservoir.next();
      positions[reservoir.enter()] = position;
    }
    std::ranges::sort(positions);
    return positions;
  }
  std::vector<DrawStretch> stretches;
  divide_draw(rows, size, random, stretches);
  std::vector<size_t> offsets;
  for (const DrawStretch& stretch : stretches) {
    stretch.choose(offsets);
    for (const size_t offset : offsets) positions.push_back(stretch.first + offset);
  }
  return positions;
}

}  // namespace dalang::native
