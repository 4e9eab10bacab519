#include <cmath>
#include <map>

#include "native_support.h"

namespace dalang::test::on_native {
namespace {

const auto kSame = [](int64_t n) { return n; };

/// Whether counts that should each be about `expected` are neither too uneven nor too even. `variance` is that of one.
testing::AssertionResult fits(const Numbers& counts, double expected, double variance) {
  double squares = 0;
  for (const int64_t count : counts) squares += std::pow(static_cast<double>(count) - expected, 2) / variance;
  const auto degrees = static_cast<double>(counts.size());
  if (std::abs(squares - degrees) < 4 * std::sqrt(2 * degrees)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "chi-square " << squares << " for " << degrees;
}

/// The samples of so many iterations of a loop, one after the other.
Numbers many_samples(const Context& context, int64_t total, const Sample& method, int64_t iterations) {
  const auto all = context.collection(numbers_below(total));
  const auto add = [&](const Dataset<int64_t>& drawn) { return drawn.union_all(all.sample(method, 5)); };
  return elements_of(context, context.collection(Numbers{}).repeat(iterations, add));
}

class NativeSample : public testing::TestWithParam<native::Draw::Method> {
 protected:
  static bool is_exact() { return GetParam() != native::Draw::Method::Bernoulli; }
  static Sample about(int64_t size, int64_t total) {
    if (!is_exact()) return Sample::bernoulli(std::min(static_cast<double>(size) / static_cast<double>(total), 1.0));
    return GetParam() == native::Draw::Method::Fixed ? Sample::fixed(size) : Sample::reservoir(size);
  }
  static Numbers draw(const Settings& settings, int64_t size, int64_t total, std::optional<uint64_t> seed) {
    const Context context(settings);
    return elements_of(context, context.collection(numbers_below(total)).map(kSame).sample(about(size, total), seed));
  }
};

INSTANTIATE_TEST_SUITE_P(Methods, NativeSample,
                         testing::Values(native::Draw::Method::Bernoulli, native::Draw::Method::Reservoir,
                                         native::Draw::Method::Fixed));

TEST_P(NativeSample, GivesDifferentElementsInOrder) {
  for (const int64_t size : {1, 1000, 10'000, 90'000}) {
    const Numbers sample = draw(native_settings(), size, 100'000, 1);
    EXPECT_NEAR(sample.size(), size, is_exact() ? 0 : 5 * std::sqrt(size));
    EXPECT_TRUE(std::ranges::adjacent_find(sample, std::greater_equal{}) == sample.end());
  }
}

TEST_P(NativeSample, NothingAndEverything) {
  EXPECT_EQ(draw(native_settings(), 0, 100, 1), Numbers{});
  EXPECT_EQ(draw(native_settings(), 5, 0, 1), Numbers{});
  EXPECT_TRUE(draw(native_settings(), 5000, 5000, 1) == numbers_below(5000));
  EXPECT_TRUE(draw(native_settings(), INT64_MAX, 5000, 1) == numbers_below(5000));
}

TEST_P(NativeSample, DependsOnlyOnTheSeedAndTheOrder) {
  constexpr int64_t kTotal = 300'000;
  const Numbers sample = draw(native_settings(1), 5000, kTotal, 7);
  EXPECT_TRUE(draw(native_settings(4), 5000, kTotal, 7) == sample);
  EXPECT_TRUE(draw(tight_settings(2), 5000, kTotal, 7) == sample);
  const Context context(native_settings());
  EXPECT_TRUE(elements_of(context, context.collection(numbers_below(kTotal)).sample(about(5000, kTotal), 7)) == sample);
  EXPECT_FALSE(draw(native_settings(), 5000, kTotal, 8) == sample);
  EXPECT_FALSE(draw(native_settings(), 100, 1000, {}) == draw(native_settings(), 100, 1000, {}));
}

TEST_P(NativeSample, EachElementIsAsLikelyInEachIteration) {
  const Context context(native_settings());
  constexpr int64_t kIterations = 200;
  for (const auto& [size, total] : {std::pair{10, 200}, {3000, 5000}, {2500, 30'000}}) {
    Numbers counts(total);
    for (const int64_t n : many_samples(context, total, about(size, total), kIterations)) ++counts[n];
    const double chance = static_cast<double>(size) / total;
    EXPECT_TRUE(fits(counts, kIterations * chance, kIterations * chance * (1 - chance))) << size << " of " << total;
  }
}

// Taking the same number from each stretch of the input would pass the test above.
TEST(NativeFixedSample, HalvesVaryAsTheyShould) {
  constexpr int64_t kSize = 2048;
  constexpr int64_t kTotal = 20'000;
  constexpr int64_t kIterations = 300;
  const Numbers drawn = many_samples(Context(native_settings()), kTotal, Sample::fixed(kSize), kIterations);
  ASSERT_EQ(std::ssize(drawn), kSize * kIterations);
  Numbers in_first_half(kIterations);
  for (size_t i = 0; i < drawn.size(); ++i) in_first_half[i / kSize] += drawn[i] < kTotal / 2 ? 1 : 0;
  EXPECT_TRUE(fits(in_first_half, kSize / 2.0, kSize / 4.0 * (kTotal - kSize) / (kTotal - 1)));
}

}  // namespace
}  // namespace dalang::test::on_native
