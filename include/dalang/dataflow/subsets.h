// limit and sample.
#pragma once

#include "dalang/dataflow/transforms.h"

namespace DALANG_API dalang {

/// How Dataset::sample() draws. Each throws UsageError for a number out of range.
class Sample {
 public:
  /// Each element with this probability. It holds nothing in memory.
  static Sample bernoulli(double probability);
  /// So many different elements, or all if there are fewer, in one pass that holds only the sample.
  static Sample reservoir(int64_t size);
  /// The same, but picked by position from the held input. In a loop, an iteration then costs only the sample.
  static Sample fixed(int64_t size);

 private:
  template <class T>
  friend class Dataset;
  friend class Table;

  explicit Sample(const native::Draw& draw) : draw_(draw) {}

  native::Draw draw_;
};

namespace detail {

template <class T>
Dataset<T> limit(const Dataset<T>& input, int64_t count) {
  if constexpr (!Element<T>) {
    return reject<Mistake::Reported, T>();
  } else {
    return Dataset<T>(add_limit(input.flow(), element_type<T>(), count));
  }
}

template <class T>
auto sample(const Dataset<T>& input, native::Draw draw, std::optional<uint64_t> seed) {
  if constexpr (keeping_mistake<T>() != Mistake::None) {
    return reject<keeping_mistake<T>(), T>();
  } else {
    draw.seed = seed;
    return Dataset<Owned<T>>(add_sample(detail::owned(input).flow(), element_type<Owned<T>>(), draw));
  }
}

}  // namespace detail
}  // namespace DALANG_API dalang
