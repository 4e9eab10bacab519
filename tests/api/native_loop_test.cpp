// What a loop's body keeps from one iteration to the next must not change its answers.
#include "native_support.h"

namespace dalang::test::on_native {
namespace {

using Pair = std::pair<int64_t, int64_t>;
using Pairs = std::vector<Pair>;

constexpr int64_t kRows = 100'000;

Pairs successors() {
  Pairs pairs;
  for (int64_t n = 0; n < kRows; ++n) pairs.emplace_back(n, n + 1);
  return pairs;
}

class NativeLoop : public testing::TestWithParam<bool> {
 protected:
  Context context{GetParam() ? tight_settings() : native_settings()};
};

INSTANTIATE_TEST_SUITE_P(TightMemory, NativeLoop, testing::Bool());

TEST_P(NativeLoop, JoinsWithALastingRightSide) {
  const auto edges = context.collection(successors());
  const auto follow = [&](const Dataset<Pair>& at) {
    return at.join(edges).map([](const auto& match) { return Pair{match.second.second, match.second.first}; });
  };
  EXPECT_EQ(sorted(elements_of(context, context.collection(Pairs{{0, 1}, {10, 2}}).repeat(4, follow))),
            (Pairs{{4, 1}, {14, 2}}));
}

TEST_P(NativeLoop, AnOuterJoinForgetsEarlierMatches) {
  const auto all = context.collection(Pairs{{0, 0}, {1, 0}, {2, 0}});
  const auto others = [&](const Dataset<Pair>& some) {
    return some.right_join(all).flat_map(
        [](const auto& match) { return match.second.first ? std::nullopt : std::optional(Pair{match.first, 0}); });
  };
  EXPECT_EQ(sorted(elements_of(context, context.collection(Pairs{{1, 0}}).repeat(5, others))), (Pairs{{0, 0}, {2, 0}}));
}

TEST_P(NativeLoop, ReadsALastingTableAgainWhenTheOuterLoopChangesIt) {
  const auto numbers = context.sql("SELECT * FROM range($rows)", {{"rows", kRows}}).as<int64_t>();
  const auto plus = [](int64_t n, const Numbers& other) { return n + other.at(0); };
  const auto greatest = [](int64_t a, int64_t b) { return std::max(a, b); };
  const auto outer = [&](const Dataset<int64_t>& offset) {
    const auto shifted = numbers.map(plus, broadcast(offset));
    return offset.repeat(
        3, [&](const Dataset<int64_t>& sum) { return shifted.map(plus, broadcast(sum)).reduce(greatest); });
  };
  int64_t expected = 1;
  for (int i = 0; i < 3; ++i) expected += 3 * (kRows - 1 + expected);
  EXPECT_EQ(context.collection(Numbers{1}).repeat(3, outer).single(), expected);
}

TEST_P(NativeLoop, ReducesManyKeysInEachIteration) {
  const auto edges = context.collection(successors());
  const auto add = [&](const Dataset<Pair>& sums) { return sums.union_all(edges).reduce_by_key(std::plus{}); };
  Pairs expected = successors();
  for (Pair& pair : expected) pair.second *= 3;
  EXPECT_TRUE(sorted(elements_of(context, context.collection(Pairs{}).repeat(3, add))) == expected);
}

}  // namespace
}  // namespace dalang::test::on_native
