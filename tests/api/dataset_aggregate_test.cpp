#include "dataset_support.h"

namespace dalang::test {
namespace {

using Aggregates = DatasetTest;
INSTANTIATE_TEST_SUITE_P(Dataset, Aggregates, all_resources(), testing::PrintToStringParamName());

using Counted = std::pair<std::string, int64_t>;

std::vector<Counted> counts_of(const std::vector<std::string>& words) {
  std::map<std::string, int64_t> counts;
  for (const auto& word : words) ++counts[word];
  return {counts.begin(), counts.end()};
}

template <class T>
std::vector<T> unique(const std::vector<T>& items) {
  const std::set<T> set(items.begin(), items.end());
  return {set.begin(), set.end()};
}

TEST_P(Aggregates, ReduceGivesOneElementOrNone) {
  const auto numbers = random_numbers(kMany, 1000, 1);
  EXPECT_EQ(run(context.collection(numbers).reduce(std::plus{})),
            std::vector{std::reduce(numbers.begin(), numbers.end())});
  EXPECT_TRUE(run(context.collection(std::vector<int64_t>()).reduce(std::plus{})).empty());
}

TEST_P(Aggregates, AReducerMayReturnOneOfItsArguments) {
  const auto words = random_words(kMany, 100'000, 2);
  const auto greater = [](const std::string& a, const std::string& b) -> const std::string& { return std::max(a, b); };
  EXPECT_EQ(context.collection(words).reduce(greater).single(), std::ranges::max(words));
}

TEST_P(Aggregates, ReduceByKeyCopiesViewsThatAreKeys) {
  const auto words = random_words(2 * kMany, 1'000'000, 3);
  const auto once = [](const std::string& word) { return std::pair{std::string_view(word), int64_t{1}}; };
  const Dataset<Counted> counts = context.collection(words).map(once).reduce_by_key(std::plus{});
  EXPECT_EQ(sorted(run(counts)), counts_of(words));
  expect_spill();
  EXPECT_EQ(platforms_of(report, "reduce_by_key"), std::set<std::string>{"native"});
}

TEST_P(Aggregates, ReduceByKeyTakesAKeyFunctionAndArguments) {
  const auto numbers = random_numbers(kMany, 1000, 4);
  std::map<int64_t, int64_t> sums;
  for (const int64_t number : numbers) sums[number % 16] = (sums[number % 16] + number) % 1009;
  const std::vector<std::pair<int64_t, int64_t>> expected(sums.begin(), sums.end());

  const auto key = [](int64_t number) { return number % 16; };
  const auto add = [](int64_t a, int64_t b, int64_t modulus) { return (a + b) % modulus; };
  const auto source = context.collection(numbers);
  EXPECT_EQ(sorted(run(source.reduce_by_key(key, add, int64_t{1009}))), expected);
  EXPECT_EQ(sorted(run(source.key_by(key).reduce_by_key(add, int64_t{1009}))), expected);
}

TEST_P(Aggregates, ValuesThatGrowCountAsMemory) {
  const auto numbers = random_numbers(kMany, 500, 5);
  std::map<int64_t, std::string> expected;
  for (const int64_t number : numbers) expected[number] += std::string(100, 'x');
  const auto piece = [](int64_t number) { return std::pair{number, std::string(100, 'x')}; };
  EXPECT_EQ(sorted(run(context.collection(numbers).map(piece).reduce_by_key(std::plus{}))),
            (std::vector<std::pair<int64_t, std::string>>(expected.begin(), expected.end())));
  expect_spill();
}

TEST_P(Aggregates, GroupByGivesEachKeyAllItsElements) {
  const auto words = random_words(kMany, 1'000'000, 6);
  const auto ending = [](const std::string& word) { return std::string_view(word).substr(word.size() / 2); };
  std::map<std::string, std::vector<std::string>> expected;
  for (const auto& word : sorted(words)) expected[std::string(ending(word))].push_back(word);

  auto groups = run(context.collection(words).group_by(ending));
  expect_spill();
  for (auto& [key, members] : groups) std::ranges::sort(members);
  EXPECT_EQ(sorted(groups), decltype(groups)(expected.begin(), expected.end()));
}

TEST_P(Aggregates, GroupGivesOneVector) {
  EXPECT_EQ(sorted(context.collection(counting(kMany)).group().single()), counting(kMany));
  EXPECT_TRUE(context.collection(std::vector<int64_t>()).group().single().empty());
}

TEST_P(Aggregates, DistinctGivesEachElementOnce) {
  const auto words = random_words(2 * kMany, 200'000, 7);
  const auto view = [](const std::string& word) { return std::string_view(word); };
  EXPECT_EQ(sorted(run(context.collection(words).map(view).distinct())), unique(words));
  EXPECT_EQ(platforms_of(report, "distinct"), std::set<std::string>{"native"});
  expect_spill();
}

TEST_P(Aggregates, KeysCompareByValue) {
  const double nan = std::numeric_limits<double>::quiet_NaN();
  const auto values =
      context.collection<std::optional<double>>({0.0, -0.0, nan, -nan, std::nullopt, std::nullopt, 1.0});
  EXPECT_EQ(values.distinct().count().single(), 4);
}

TEST_P(Aggregates, SetOperationsMatchTheStandardLibrary) {
  const auto a = random_words(kMany, 100'000, 8);
  const auto b = random_words(kMany, 100'000, 9);
  const auto first = context.collection(a);
  const auto second = context.collection(b);

  std::vector<std::string> expected;
  std::ranges::set_intersection(unique(a), unique(b), std::back_inserter(expected));
  EXPECT_EQ(sorted(run(first.intersect(second).hint({.platforms = {"native"}}))), expected);
  expect_spill();

  expected.clear();
  std::ranges::set_difference(unique(a), unique(b), std::back_inserter(expected));
  EXPECT_EQ(sorted(run(first.difference(second).hint({.platforms = {"native"}}))), expected);

  expected = a;
  expected.insert(expected.end(), b.begin(), b.end());
  EXPECT_EQ(run(first.union_all(second)), expected);
}

}  // namespace
}  // namespace dalang::test
