#include "dataset_support.h"

namespace dalang::test {
namespace {

using Sinks = DatasetTest;
INSTANTIATE_TEST_SUITE_P(Dataset, Sinks, all_resources(), testing::PrintToStringParamName());

struct Refusal {
  int64_t number;
};

int64_t refuse_last(int64_t number) {
  if (number == kMany - 1) throw Refusal{number};
  return number;
}

/// The operator that the action's FunctionError names. It must hold a Refusal.
template <class Action>
std::string blamed_by(const Action& action) {
  try {
    action();
  } catch (const FunctionError& error) {
    EXPECT_THROW(std::rethrow_if_nested(error), Refusal);
    return error.operator_name();
  }
  return "nothing";
}

TEST_P(Sinks, ACallbackIsCalledInOrderAndMayBeMutable) {
  std::vector<std::pair<int64_t, std::string>> seen;
  context.collection(counting(kMany)).map(word_for).for_each([&, calls = int64_t{0}](std::string word) mutable {
    seen.emplace_back(calls++, std::move(word));
  });
  EXPECT_EQ(seen, mapped(counting(kMany), [](int64_t number) { return std::pair(number, word_for(number)); }));
}

TEST_P(Sinks, ACallbackTakesViews) {
  const std::vector<std::string> words = {"one", "not \xff UTF-8"};
  std::vector<std::string> seen;
  context.collection(words)
      .map([](const std::string& word) { return std::string_view(word); })
      .for_each([&](std::string_view word) { seen.emplace_back(word); });
  EXPECT_EQ(seen, words);
}

TEST_P(Sinks, AVectorChangesOnlyWhenTheJobSucceeds) {
  const auto numbers = context.collection(counting(kMany));
  std::vector<int64_t> result = {-1};
  Job failing = context.job({numbers.to_vector(result), numbers.to_callback(refuse_last)});
  EXPECT_EQ(blamed_by([&] { failing.run(); }), "to_callback");
  EXPECT_EQ(result, std::vector<int64_t>{-1});

  Job job = context.job({numbers.to_vector(result)});
  job.run();
  job.run();
  EXPECT_EQ(result, counting(kMany));
}

TEST_P(Sinks, AnExceptionNamesItsOperator) {
  const auto numbers = context.collection(counting(kMany));
  const auto refuse = [](int64_t, int64_t) -> int64_t { throw Refusal(); };
  EXPECT_EQ(blamed_by([&] { run(numbers.filter(std::identity{}).map(refuse_last).reduce(std::plus{})); }), "map");
  EXPECT_EQ(blamed_by([&] { run(numbers.map(std::identity{}).filter(refuse_last).named("check")); }),
            "filter \"check\"");
  EXPECT_EQ(blamed_by([&] { run(numbers.map(std::identity{}).reduce(refuse)); }), "reduce");
  EXPECT_EQ(blamed_by([&] { run(numbers.reduce_by_key(std::logical_not{}, refuse)); }), "reduce_by_key");
  EXPECT_EQ(blamed_by([&] { numbers.for_each(refuse_last); }), "for_each");
  EXPECT_EQ(numbers.count().single(), kMany);
}

TEST_P(Sinks, SingleWantsExactlyOneElement) {
  const auto numbers = context.collection(counting(5));
  EXPECT_TRUE(has(message_of<DataError>([&] { return numbers.single(); }), "more than one"));
  EXPECT_TRUE(has(message_of<DataError>([&] { return numbers.limit(0).single(); }), "no element"));
}

TEST_P(Sinks, TextComesBackAsItWasWritten) {
  const TempFolder folder;
  const auto words = random_words(kMany, 1000, 1);
  context.collection(words).write_text(folder / "words");
  const auto lines = context.read_text(folder / "words");
  EXPECT_EQ(run(lines), words);
  EXPECT_NEAR(report.stages.back().estimated_rows, kMany, kMany / 10.0);
  EXPECT_TRUE(has(message_of<SourceError>([&] { run(context.read_text(folder / "missing")); }), "missing"));
}

TEST_P(Sinks, ACacheOutlastsItsJob) {
  std::atomic<int64_t> calls = 0;
  const auto cached = context.collection(counting(kMany)).map([&](int64_t n) { return ++calls, word_for(n); }).cache();
  EXPECT_EQ(cached.limit(1).single(), word_for(0));
  EXPECT_EQ(run(cached), mapped(counting(kMany), word_for));
  EXPECT_EQ(calls, kMany);
}

TEST(DatasetSources, AreChecked) {
  const Context context;
  EXPECT_THROW(context.collection(std::shared_ptr<const std::vector<int64_t>>()), UsageError);
  EXPECT_THROW(context.read_text(""), UsageError);
  const auto meet = [&] { return context.collection(counting(1)).union_all(Context().collection(counting(1))); };
  EXPECT_TRUE(has(message_of<UsageError>(meet), "different contexts"));
}

TEST(DatasetHints, ReachThePlan) {
  const Context context;
  const auto few = context.collection(counting(1000)).filter(std::logical_not{});
  Job job = few.hint({.name = "zeros", .selectivity = 0.01, .cost_ns = 5000}).to_callback([](int64_t) {}).job();
  EXPECT_TRUE(has(job.explain(), "zeros"));
  EXPECT_NEAR(job.report().stages.back().estimated_rows, 10, 1);
  EXPECT_EQ(few.hint({.cost_ns = 5000}).single(), 0);
  EXPECT_THROW(static_cast<void>(few.hint({.platforms = {"duckdb"}}).collect()), QueryError);
}

}  // namespace
}  // namespace dalang::test
