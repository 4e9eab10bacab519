// What later jobs know of a user's functions.
#include "dalang/dalang.h"
#include "native_support.h"

namespace dalang::test::on_native {
namespace {

class Learning : public testing::Test {
 protected:
  /// Each job has a context of its own, so only the files can carry anything over.
  template <class Test>
  Report filtered_by(Test test, bool runs = true) const {
    const Context context(
        Settings().set("state.directory", state_.path()).set("optimizer.sampling", "false").set("threads", "1"));
    Numbers kept;
    Job job = context.job({context.collection(numbers_below(20'000)).filter(test).to_vector(kept)});
    runs ? job.run() : job.plan();
    return job.report();
  }

  TempFolder state_;
};

TEST_F(Learning, TellsFunctionsApart) {
  const auto rare = [](int64_t n) { return n % 1000 == 0; };
  const auto common = [](int64_t n) { return n % 1000 != 0; };
  const double guess = filtered_by(rare).stages.back().estimated_rows;
  EXPECT_EQ(filtered_by(rare).stages.back().estimated_rows, 20);
  EXPECT_EQ(filtered_by(common).stages.back().estimated_rows, guess);
  EXPECT_EQ(filtered_by(common).stages.back().estimated_rows, 19'980);
  EXPECT_EQ(filtered_by(rare).stages.back().estimated_rows, 20);
}

TEST_F(Learning, KnowsWhatAFunctionCosts) {
  const auto slow = [](int64_t n) {
    for (const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(5);
         std::chrono::steady_clock::now() < end;) {
    }
    return n >= 0;
  };
  EXPECT_LT(filtered_by(slow).estimated_ms, 10);
  const Report later = filtered_by(slow, false);
  EXPECT_GT(later.estimated_ms, 50);
  EXPECT_EQ(std::ranges::count(later.remarks, "Function costs from earlier runs were used."), 1);
}

TEST_F(Learning, ATrialOverrulesARunWithAnotherCapture) {
  const Context context(Settings().set("state.directory", state_.path()));
  const auto last_estimate = [&](int64_t bound, const char* sampling, bool runs) {
    const auto kept = context.collection(numbers_below(100'000)).filter([bound](int64_t n) { return n < bound; });
    Numbers joined;
    const Table rows =
        context.sql("SELECT value FROM kept JOIN range(100000) ON value = range", {{"kept", kept.as_table()}});
    Job job = context.job({rows.as<int64_t>().to_vector(joined)}, Settings().set("optimizer.sampling", sampling));
    runs ? job.run() : job.plan();
    return job.report().stages.back().estimated_rows;
  };
  last_estimate(100, "true", true);
  EXPECT_EQ(last_estimate(90'000, "false", false), 100);
  EXPECT_GT(last_estimate(90'000, "true", false), 10'000);
}

}  // namespace
}  // namespace dalang::test::on_native
