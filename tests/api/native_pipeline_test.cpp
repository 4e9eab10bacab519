// Order, early ends, errors and threads.
#include <condition_variable>
#include <thread>

#include "native_support.h"

namespace dalang::test::on_native {
namespace {

/// One type for all the tests' functions keeps the file quick to compile.
using Function = std::function<int64_t(int64_t)>;
using Generator = std::function<void(int64_t, Emit<int64_t>&)>;

const Function kSame = [](int64_t n) { return n; };

class NativePipeline : public testing::TestWithParam<int> {
 protected:
  Dataset<int64_t> below(int64_t count) const { return context.collection(numbers_below(count)); }
  Numbers run(const Dataset<int64_t>& dataset) const { return elements_of(context, dataset); }

  // A trial on a sample would add to the calls that these tests count.
  Context context{native_settings(GetParam()).set("executor.queue_batches", "1").set("optimizer.sampling", "false")};
};

INSTANTIATE_TEST_SUITE_P(Threads, NativePipeline, testing::Values(1, 4));

TEST_P(NativePipeline, KeepsTheOrder) {
  const Generator twice = [](int64_t n, Emit<int64_t>& emit) {
    emit(2 * n);
    emit(2 * n + 1);
  };
  const Function later = [](int64_t n) { return n + 600'000; };
  EXPECT_TRUE(run(below(300'000).flat_map(twice).union_all(below(5000).map(later))) == numbers_below(605'000));
}

TEST_P(NativePipeline, NumbersDenselyInOrder) {
  const auto even = below(200'000).filter([](int64_t n) { return n % 2 == 0; });
  const auto pairs = elements_of(context, even.zip_with_id());
  ASSERT_EQ(pairs.size(), 100'000U);
  for (int64_t i = 0; i < 100'000; ++i) ASSERT_EQ(pairs[i], std::pair(i, 2 * i));
}

TEST_P(NativePipeline, ALimitEndsWhatIsUpstream) {
  std::atomic<int64_t> calls = 0;
  const Function counted = [&](int64_t n) { return ++calls, n; };
  EXPECT_EQ(run(below(3'000'000).map(counted).limit(5000).map(kSame).limit(10)), numbers_below(10));
  EXPECT_LT(calls, 1'000'000);
}

TEST_P(NativePipeline, ALimitEndsAFunctionThatNeverDoes) {
  const Generator endless = [](int64_t /*n*/, Emit<int64_t>& emit) {
    for (int64_t i = 0;; ++i) emit(i);
  };
  EXPECT_EQ(run(below(10'000).flat_map(endless).limit(7)), numbers_below(7));
}

TEST_P(NativePipeline, ALimitEndsAnEndlessPartOnAnyThread) {
  const Generator endless_later = [](int64_t n, Emit<int64_t>& emit) {
    // Gives another thread the time to take the second part.
    if (n == 0) std::this_thread::sleep_for(std::chrono::milliseconds(50));
    emit(n);
    while (n >= 1500) emit(++n);
  };
  EXPECT_TRUE(run(below(2000).flat_map(endless_later).limit(5000)) == numbers_below(5000));
}

TEST_P(NativePipeline, AShortLimitDoesNotWaitForAFullBatch) {
  const Generator endless = [](int64_t n, Emit<int64_t>& emit) {
    while (true) emit(n++);
  };
  const auto few = below(1).flat_map(endless).filter([](int64_t n) { return n < 3; });
  EXPECT_EQ(run(few.limit(3)), numbers_below(3));
  EXPECT_EQ(run(few.sample(Sample::bernoulli(1)).union_all(below(1)).limit(3)), numbers_below(3));
}

TEST_P(NativePipeline, AHintedSampleIsTheSameSample) {
  const auto half = below(1000).sample(Sample::bernoulli(0.5));
  EXPECT_EQ(run(half.named("half").difference(half)), Numbers{});
}

TEST_P(NativePipeline, ALimitInALoopLeavesNothingForTheNextIteration) {
  const Generator many = [](int64_t n, Emit<int64_t>& emit) {
    for (int64_t i = 1; i <= 200'000; ++i) emit(n + i);
  };
  const auto step = [&](const Dataset<int64_t>& state) { return state.flat_map(many).map(kSame).limit(2); };
  EXPECT_EQ(run(below(1).repeat(5, step)), (Numbers{5, 6}));
}

TEST_P(NativePipeline, CancellingStopsAFunctionThatNeverEnds) {
  std::optional<Job> job;
  const Generator endless = [&](int64_t /*n*/, Emit<int64_t>& emit) {
    job->cancel();
    while (true) emit(1);
  };
  Numbers counts;
  job = context.job({below(10'000).flat_map(endless).count().to_vector(counts)});
  EXPECT_THROW(job->run(), Cancelled);
  EXPECT_EQ(run(below(10'000).map(kSame).count()), Numbers{10'000});
}

TEST_P(NativePipeline, BlamesTheOperatorThatThrew) {
  const Generator swallowing = [](int64_t n, Emit<int64_t>& emit) {
    try {
      emit(n);
    } catch (...) {  // NOLINT(bugprone-empty-catch)
    }
  };
  const Function failing = [](int64_t n) { return n == 54'321 ? throw std::out_of_range("no such thing") : n; };
  const auto broken = below(100'000).map(kSame).flat_map(swallowing).map(failing).named("check").map(kSame);
  EXPECT_EQ(message_of<FunctionError>([&] { run(broken); }), "the function of map \"check\" failed: no such thing");
  EXPECT_EQ(run(below(3).map(failing)), numbers_below(3));
}

TEST_P(NativePipeline, AFunctionMayRunAJob) {
  const Function nested = [&](int64_t n) { return n % 2000 == 0 ? run(below(20'000).map(kSame)).at(n) : n; };
  EXPECT_TRUE(run(below(20'000).map(nested)) == numbers_below(20'000));
}

TEST_P(NativePipeline, ADiamondComputesItsTopOnce) {
  std::atomic<int64_t> calls = 0;
  const auto top = below(100'000).map(Function([&](int64_t n) { return ++calls, n; }));
  Numbers expected = numbers_below(100'000);
  expected.insert(expected.end(), {0, 1, 100'000});
  EXPECT_TRUE(run(top.map(kSame).union_all(top.limit(2)).union_all(top.count())) == expected);
  EXPECT_EQ(calls, 100'000);
}

TEST_P(NativePipeline, ADiamondThroughDuckDb) {
  const auto top = below(100'000).map(kSame);
  const auto shifted = context.sql("SELECT value + 100000 FROM top", {{"top", top}}).as<int64_t>();
  EXPECT_TRUE(sorted(shifted.map(kSame).union_all(top).map(kSame).collect()) == numbers_below(200'000));
}

TEST(NativeThreads, AFewCostlyElementsAreSpreadOverThreads) {
  if (std::thread::hardware_concurrency() < 2) GTEST_SKIP() << "one core";
  const Context context(native_settings(2));
  std::mutex mutex;
  std::condition_variable arrived;
  std::set<std::thread::id> threads;
  const Function meet = [&](int64_t n) {
    std::unique_lock lock(mutex);
    threads.insert(std::this_thread::get_id());
    arrived.notify_all();
    arrived.wait_for(lock, std::chrono::seconds(20), [&] { return threads.size() == 2; });
    return n;
  };
  const auto slow = context.collection(numbers_below(2)).map(meet).hint({.cost_ns = 1e6});
  EXPECT_EQ(elements_of(context, slow), numbers_below(2));
  EXPECT_EQ(threads.size(), 2U);
}

}  // namespace
}  // namespace dalang::test::on_native
