#include "dataset_support.h"

namespace dalang::test {
namespace {

using Loops = DatasetTest;
INSTANTIATE_TEST_SUITE_P(Dataset, Loops, all_resources(), testing::PrintToStringParamName());

using Numbers = Dataset<int64_t>;
using Values = std::vector<int64_t>;

Numbers plus(const Numbers& numbers, int64_t step) { return numbers.map(std::plus{}, step); }
Numbers plus(const Numbers& numbers, const Numbers& step) {
  return numbers.map([](int64_t number, const Values& steps) { return number + steps.at(0); }, broadcast(step));
}
Numbers next(const Numbers& numbers) { return plus(numbers, 1); }
bool is_below(const Values& values, int64_t bound) { return values.at(0) < bound; }

TEST_P(Loops, RepeatRunsItsBodySoManyTimes) {
  const auto start = context.collection(counting(kMany));
  EXPECT_EQ(sorted(run(start.repeat(5, next))), mapped(counting(kMany), [](int64_t number) { return number + 5; }));
  EXPECT_EQ(sorted(run(start.repeat(0, next))), counting(kMany));
  EXPECT_THROW(static_cast<void>(start.repeat(-1, next)), UsageError);
}

TEST_P(Loops, ABodyMayTakeTheIterationsNumber) {
  const auto add_number = [](const auto& state, const auto& iteration) { return plus(state, iteration); };
  EXPECT_EQ(run(context.collection<int64_t>({0}).repeat(5, add_number)), Values{0 + 1 + 2 + 3 + 4});
}

TEST_P(Loops, DoWhileRunsAtLeastOnce) {
  const auto zero = context.collection<int64_t>({0});
  EXPECT_EQ(run(zero.do_while(next, is_below, {}, 10)), Values{10});
  EXPECT_EQ(run(zero.do_while(next, is_below, {}, -10)), Values{1});
  EXPECT_EQ(run(zero.do_while(next, is_below, 4, 10)), Values{4});
}

TEST_P(Loops, DoWhileTestsAConvergenceDataset) {
  const auto halve = [](const Numbers& state) {
    const auto odd_ones = state.filter([](int64_t number) { return number % 2 == 1; });
    return std::pair{state.map(std::divides{}, int64_t{2}), odd_ones.map(word_for)};
  };
  const auto none_was_odd = [](const std::vector<std::string>& odd_ones) { return odd_ones.empty(); };
  EXPECT_EQ(sorted(run(context.collection<int64_t>({24, 64}).do_while(halve, none_was_odd))), (Values{1, 4}));
}

TEST_P(Loops, LoopTestsBeforeEachIteration) {
  const auto body = [](const Numbers& sum, const Numbers& term) { return std::pair{plus(sum, term), next(term)}; };
  const auto zero = context.collection<int64_t>({0});
  const auto one = context.collection<int64_t>({1});
  EXPECT_EQ(run(zero.loop(one, body, is_below, {}, 5)), Values{1 + 2 + 3 + 4});
  EXPECT_EQ(run(zero.loop(one, body, is_below, 2, 5)), Values{1 + 2});
  EXPECT_EQ(run(zero.loop(one, body, is_below, {}, 1)), Values{0});
}

TEST_P(Loops, TheyNest) {
  const auto zero = context.collection<int64_t>({0});
  const auto outer = [](const Numbers& state, const Numbers& round) {
    return state.repeat(3, [&](const Numbers& inner) { return next(plus(inner, round)); });
  };
  EXPECT_EQ(run(zero.repeat(4, outer)), Values{3 * (1 + 2 + 3 + 4)});

  const auto count_up_to_double = [&](const Numbers& state) {
    const auto goes_on = [](const Values& count, const Values& target) { return count.at(0) < 2 * target.at(0); };
    return zero.do_while(next, goes_on, {}, broadcast(state));
  };
  EXPECT_EQ(run(next(zero).do_while(count_up_to_double, is_below, {}, 20)), Values{32});
}

TEST_P(Loops, WhatDoesNotChangeIsComputedOnce) {
  std::atomic<int64_t> calls = 0;
  const auto source = context.collection(counting(kMany));
  const auto body = [&](const Numbers& state) {
    // With the hint, the function is not tried on a sample.
    const auto ones = source.map([&](int64_t) { return ++calls, int64_t{1}; }).hint({.selectivity = 1});
    return plus(ones, state).reduce([](int64_t a, int64_t b) { return std::max(a, b); });
  };
  EXPECT_EQ(run(context.collection<int64_t>({0}).repeat(6, body)), Values{6});
  EXPECT_EQ(calls, kMany);
}

TEST_P(Loops, KeyedStateStartsAfreshInEachIteration) {
  using Pair = std::pair<int64_t, int64_t>;
  constexpr int64_t kNodes = 10'000;
  const auto edges = context.collection(mapped(counting(kNodes), [](int64_t node) { return Pair(node, node / 2); }));
  const auto move_up = [&](const Dataset<Pair>& weights) {
    const auto to_parent = [](const auto& match) { return Pair(match.second.second, match.second.first); };
    return weights.join(edges).map(to_parent).reduce_by_key(std::plus{});
  };
  const auto ones = context.collection(mapped(counting(kNodes), [](int64_t node) { return Pair(node, 1); }));
  EXPECT_EQ(sorted(run(ones.repeat(3, move_up))),
            mapped(counting(kNodes / 8), [](int64_t node) { return Pair(node, 8); }));
}

TEST_P(Loops, EachIterationDrawsAnotherSample) {
  const auto source = context.collection(counting(kMany));
  const auto drawn = context.collection(Values()).repeat(
      5, [&](const Numbers& state) { return state.union_all(source.sample(Sample::fixed(10), 1)); });
  const auto result = sorted(run(drawn));
  EXPECT_EQ(result.size(), 50);
  EXPECT_GT(std::set(result.begin(), result.end()).size(), 45);
  EXPECT_EQ(sorted(run(drawn)), result);
}

TEST_P(Loops, ALimitLeavesNothingBehindForTheNextIteration) {
  const auto source = context.collection(counting(kMany));
  const auto body = [&](const Numbers& state) {
    return plus(source, next(state)).map_partitions([](Values part) { return part; }).limit(1);
  };
  EXPECT_EQ(run(context.collection<int64_t>({0}).repeat(10, body)), Values{10});
}

TEST_P(Loops, BodyAndConditionMayGoThroughSql) {
  const auto body = [&](const Numbers& state) {
    const auto doubled = context.sql("SELECT value * 2 FROM state", {{"state", next(state)}}).as<int64_t>();
    return std::pair{doubled, context.sql("SELECT max(value) FROM state", {{"state", doubled}}).as<int64_t>()};
  };
  EXPECT_EQ(sorted(run(context.collection<int64_t>({0, 1}).do_while(body, is_below, {}, 20))), (Values{14, 22}));
}

TEST_P(Loops, AConditionsExceptionNamesIt) {
  const auto loop = context.collection(Values()).do_while(next, is_below, {}, 1);
  EXPECT_TRUE(has(message_of<FunctionError>([&] { run(loop); }), "condition"));
}

}  // namespace
}  // namespace dalang::test
