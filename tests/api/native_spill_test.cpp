// Each operator that keeps objects, with much less memory than they take.
#include <map>

#include "native_support.h"

namespace dalang::test::on_native {
namespace {

using Pair = std::pair<int64_t, std::string>;
using Pairs = std::vector<Pair>;

constexpr int64_t kRows = 60'000;

/// It is too long to fit inside a string, and is not UTF-8.
std::string text_of(int64_t n) { return "a value that needs the heap \xFF " + std::to_string(n); }

Pairs pairs(int64_t count, int64_t keys, int64_t first_key = 0) {
  Pairs made;
  for (int64_t n = 0; n < count; ++n) made.emplace_back(first_key + n * 7919 % keys, text_of(n));
  return made;
}

class NativeSpill : public testing::TestWithParam<int> {
 protected:
  template <class T>
  std::vector<T> spilled(const Dataset<T>& dataset) const {
    Outcome<T> outcome = run_natively(context, dataset);
    EXPECT_GT(outcome.report.spilled_bytes, 0);
    return std::move(outcome.elements);
  }

  Context context{tight_settings(GetParam())};
};

INSTANTIATE_TEST_SUITE_P(Threads, NativeSpill, testing::Values(1, 2));

const auto kLeast = [](const std::string& a, const std::string& b) { return std::min(a, b); };

TEST_P(NativeSpill, ReducesKeysThatAllDiffer) {
  const Pairs input = pairs(kRows, kRows);
  EXPECT_TRUE(sorted(spilled(context.collection(input).reduce_by_key(kLeast))) == sorted(input));
}

TEST_P(NativeSpill, ReducesKeysThatRecur) {
  const Pairs input = pairs(kRows, kRows / 4);
  std::map<int64_t, std::string> least;
  for (const auto& pair : sorted(input)) least.insert(pair);
  EXPECT_TRUE(sorted(spilled(context.collection(input).reduce_by_key(kLeast))) == Pairs(least.begin(), least.end()));
}

TEST_P(NativeSpill, FewKeysNeedNoDisk) {
  const auto outcome = run_natively(context, context.collection(pairs(kRows, 100)).reduce_by_key(kLeast));
  EXPECT_EQ(outcome.elements.size(), 100U);
  EXPECT_EQ(outcome.report.spilled_bytes, 0);
}

TEST_P(NativeSpill, GroupsOneHugeKeyAmongOthers) {
  Pairs input = pairs(kRows, 1, -1);
  std::ranges::copy(pairs(kRows / 2, 5000), std::back_inserter(input));
  const auto groups = spilled(context.collection(input).group_by_key());
  EXPECT_EQ(groups.size(), 5001U);
  Pairs flat;
  for (const auto& [key, values] : groups) {
    for (const auto& value : values) flat.emplace_back(key, value);
  }
  EXPECT_TRUE(sorted(flat) == sorted(input));
}

TEST_P(NativeSpill, JoinsPartitionByPartition) {
  const Pairs left = pairs(kRows, kRows);
  Pairs right = pairs(kRows, kRows, kRows / 2);
  right.insert(right.end(), 10'000, {3, text_of(3)});
  const std::map<int64_t, std::string> left_values(left.begin(), left.end());
  Pairs seen_right;
  int64_t unmatched_left = 0;
  for (const auto& [key, sides] : spilled(context.collection(left).full_join(context.collection(right)))) {
    ASSERT_EQ(sides.first, key < kRows ? std::optional(left_values.at(key)) : std::nullopt);
    if (sides.second) seen_right.emplace_back(key, *sides.second);
    unmatched_left += sides.second ? 0 : 1;
  }
  EXPECT_EQ(unmatched_left, kRows / 2 - 1);
  EXPECT_TRUE(sorted(seen_right) == sorted(right));
}

TEST_P(NativeSpill, CrossesBlockByBlock) {
  const auto same = [](const Pair& pair) { return pair; };
  const Pairs right = pairs(kRows / 2, kRows);
  std::vector<std::pair<int64_t, Pair>> expected;
  for (const int64_t n : {0, 1}) {
    for (const Pair& pair : right) expected.emplace_back(n, pair);
  }
  const auto product = context.collection(numbers_below(2)).cartesian(context.collection(right).map(same));
  EXPECT_TRUE(sorted(spilled(product)) == sorted(expected));
}

TEST_P(NativeSpill, SortsStablyInSeveralPasses) {
  Pairs input = pairs(3 * kRows, 1000);
  const auto ordered = spilled(context.collection(input).sort_by(&Pair::first));
  std::ranges::stable_sort(input, {}, &Pair::first);
  EXPECT_TRUE(ordered == input);
}

TEST_P(NativeSpill, HoldsASharedResultOfViews) {
  const auto views =
      context.collection(pairs(kRows, kRows)).map([](const Pair& pair) { return std::string_view(pair.second); });
  Lines expected;
  for (int64_t n = 0; n < 2 * kRows; ++n) expected.push_back(text_of(n % kRows));
  EXPECT_TRUE(spilled(views.union_all(views).owned()) == expected);
}

TEST_P(NativeSpill, KeepsTheOrderOfPartsThatExplode) {
  const auto burst = [](int64_t n, Emit<int64_t>& emit) {
    for (int64_t i = 0; i < 500; ++i) emit(n * 500 + i);
  };
  EXPECT_TRUE(elements_of(context, context.collection(numbers_below(4000)).flat_map(burst)) ==
              numbers_below(2'000'000));
}

TEST_P(NativeSpill, AFailingDiskIsNotAFailingFunction) {
  const TempFolder folder;
  const Context blocked(tight_settings(GetParam()).set("temp.directory", folder.write("file", "") / "below"));
  const auto reduced = blocked.collection(pairs(kRows, kRows)).reduce_by_key(kLeast);
  EXPECT_TRUE(has(message_of<SourceError>([&] { elements_of(blocked, reduced); }), "cannot spill to"));
}

}  // namespace
}  // namespace dalang::test::on_native
