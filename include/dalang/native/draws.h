// Which positions a Draw takes. They follow from its seed alone, so a sample is the same however its input is cut up,
// and on every platform.
#pragma once

#include "dalang/native/kernel.h"
#include "dalang/native/random.h"

namespace DALANG_API dalang {
namespace native {

/// For a Draw that has no seed.
uint64_t any_seed();
/// The generator for one run of a Draw. `iterations` are the numbers of the loops around it, outermost first.
Random draw_generator(uint64_t seed, std::span<const int64_t> iterations);

class BernoulliDraw {
 public:
  BernoulliDraw(double fraction, Random random);

  /// Sets `offsets` to those that it takes of the `count` positions from `first`. Ranges may come in any order.
  void choose(size_t first, size_t count, std::vector<uint32_t>& offsets);

 private:
  double log_miss_;
  uint64_t key_;
  Random random_{0};
  size_t passed_ = SIZE_MAX;  ///< Where the last range ended.
  size_t next_ = 0;
};

/// Li's Algorithm L.
class ReservoirDraw {
 public:
  /// `size` is at least 1.
  ReservoirDraw(size_t size, Random random) : size_(size), random_(random) {}

  /// The position that enters next.
  size_t next() const { return next_; }
  /// Lets it enter, and gives its slot: at first each in turn, and then one whose position it displaces.
  size_t enter();

 private:
  size_t size_;
  Random random_;
  size_t next_ = 0;
  double chance_ = 1;
};

/// A range of positions, with its share of a Fixed sample.
struct DrawStretch {
  size_t first;
  size_t rows;
  size_t draws;
  uint64_t seed = 0;

  /// Sets `offsets` to those that it takes, in order.
  void choose(std::vector<size_t>& offsets) const { Random(seed).choose(rows, draws, offsets); }
};

/// Sets `stretches` to parts of `rows` positions, in order, that can be drawn from apart, and give `size` in all.
void divide_draw(size_t rows, size_t size, Random random, std::vector<DrawStretch>& stretches);

/// The positions, in order, that a Reservoir or a Fixed sample takes from so many.
std::vector<size_t> drawn_positions(const Draw& draw, size_t rows, Random random);

}  // namespace native
}  // namespace DALANG_API dalang
