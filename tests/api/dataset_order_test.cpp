#include "dataset_support.h"

namespace dalang::test {
namespace {

using Orders = DatasetTest;
INSTANTIATE_TEST_SUITE_P(Dataset, Orders, all_resources(), testing::PrintToStringParamName());

template <class T>
std::vector<T> head(std::vector<T> items, size_t count) {
  items.resize(count);
  return items;
}

template <class T>
std::vector<T> reversed(const std::vector<T>& items) {
  return {items.rbegin(), items.rend()};
}

TEST_P(Orders, SortGoesEitherWay) {
  const auto words = random_words(2 * kMany, 1'000'000, 1);
  EXPECT_EQ(run(context.collection(words).sort()), sorted(words));
  expect_spill();
  EXPECT_EQ(run(context.collection(words).sort(SortOrder::Descending)), reversed(sorted(words)));
}

TEST_P(Orders, SortByIsStable) {
  const auto key = [](int64_t number, int64_t modulus) { return number % modulus; };
  auto numbers = random_numbers(3 * kMany, 1'000'000, 2);
  const auto result = run(context.collection(numbers).sort_by(key, SortOrder::Descending, int64_t{100}));
  expect_spill();
  std::ranges::stable_sort(numbers, std::greater{}, [&](int64_t number) { return key(number, 100); });
  EXPECT_EQ(result, numbers);
}

TEST_P(Orders, TopKIsTheStartOfASort) {
  const auto numbers = random_numbers(kMany, 10'000, 3);
  const auto source = context.collection(numbers);
  EXPECT_EQ(run(source.top_k(100)), head(reversed(sorted(numbers)), 100));
  EXPECT_EQ(run(source.top_k(100, SortOrder::Ascending)), head(sorted(numbers), 100));
  EXPECT_EQ(run(source.top_k(100, std::negate{})), head(sorted(numbers), 100));
  EXPECT_EQ(run(source.top_k(INT64_MAX)), reversed(sorted(numbers)));
  EXPECT_TRUE(run(source.top_k(0)).empty());
}

TEST_P(Orders, LimitTakesTheFirstElements) {
  const auto source = context.collection(counting(kMany));
  EXPECT_EQ(run(source.limit(kMany / 2)), counting(kMany / 2));
  EXPECT_EQ(run(source.limit(2 * kMany)), counting(kMany));
  EXPECT_TRUE(run(source.limit(0)).empty());
}

TEST_P(Orders, LimitStaysNativeOverANativeOrder) {
  Job job = context.job({context.collection(counting(kMany)).limit(3).to_callback([](int64_t) {})},
                        Settings().set("prefer", "duckdb"));
  job.run();
  EXPECT_EQ(platforms_of(job.report(), "limit"), std::set<std::string>{"native"});
}

TEST_P(Orders, SamplesAreFairOrderedAndSeeded) {
  const auto source = context.collection(counting(kMany));
  const Context other(Settings().set("threads", "2"));
  for (const auto& [method, slack] :
       {std::pair(Sample::bernoulli(0.05), 300), {Sample::reservoir(3000), 0}, {Sample::fixed(3000), 0}}) {
    const auto drawn = run(source.sample(method, 7));
    EXPECT_NEAR(drawn.size(), 3000, slack);
    EXPECT_EQ(std::ranges::adjacent_find(drawn, std::greater_equal{}), drawn.end());
    EXPECT_NEAR(std::reduce(drawn.begin(), drawn.end(), 0.0) / std::ssize(drawn), kMany / 2.0, kMany / 30.0);
    EXPECT_EQ(other.collection(counting(kMany)).sample(method, 7).collect(), drawn);
    EXPECT_NE(run(source.sample(method, 8)), drawn);
    EXPECT_NE(run(source.sample(method)), run(source.sample(method)));
  }
}

TEST_P(Orders, ASampleMayBeAllOrNothing) {
  const auto source = context.collection(counting(100));
  for (const Sample& all : {Sample::bernoulli(1), Sample::reservoir(1000), Sample::fixed(1000)}) {
    EXPECT_EQ(run(source.sample(all)), counting(100));
  }
  for (const Sample& none : {Sample::bernoulli(0), Sample::reservoir(0), Sample::fixed(0)}) {
    EXPECT_TRUE(run(source.sample(none)).empty());
  }
}

TEST(DatasetSizes, ThoseOutOfRangeAreRefused) {
  const auto source = Context().collection(counting(3));
  EXPECT_TRUE(has(message_of<UsageError>([&] { return source.limit(-1); }), "limit's count must not be negative"));
  EXPECT_TRUE(has(message_of<UsageError>([&] { return source.top_k(-2); }), "is -2"));
  EXPECT_THROW(Sample::fixed(-1), UsageError);
  EXPECT_THROW(Sample::reservoir(-1), UsageError);
  EXPECT_THROW(Sample::bernoulli(1.5), UsageError);
  EXPECT_THROW(Sample::bernoulli(std::nan("")), UsageError);
}

}  // namespace
}  // namespace dalang::test
