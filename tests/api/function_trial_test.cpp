// Users' functions are tried on a sample while a job is planned.
#include <dalang/dalang.h>

#include <numeric>
#include <thread>

#include "support.h"

namespace dalang::test {
namespace {

constexpr int64_t kRows = 200'000;

constexpr const char* kOrders = R"(
    CREATE TABLE orders AS SELECT i::int8 AS id, i % 7 AS amount FROM generate_series(1, 200000) i;
    ALTER TABLE orders ADD PRIMARY KEY (id);
    ANALYZE)";

std::vector<int64_t> ids() {
  std::vector<int64_t> all(kRows);
  std::iota(all.begin(), all.end(), 1);
  return all;
}

Settings sampling(bool on) { return Settings().set("optimizer.sampling", on ? "true" : "false"); }

/// Gives the plan a choice that depends on the rows of `wanted`.
Table joined(const Context& context, const Dataset<int64_t>& wanted) {
  return context.sql("SELECT sum(amount)::BIGINT FROM orders JOIN wanted ON id = value",
                     {{"wanted", wanted.as_table()}});
}

double estimated_rows_of(const Report& report, const std::string& name) {
  for (const auto& stage : report.stages) {
    if (std::ranges::count(stage.operators, name) > 0) return stage.estimated_rows;
  }
  return -1;
}

class FunctionTrial : public testing::Test {
 protected:
  static void SetUpTestSuite() { database = std::make_unique<PostgresDatabase>(kOrders); }
  static void TearDownTestSuite() { database.reset(); }

  Report planned(const Dataset<int64_t>& wanted, bool samples = true) {
    Job job = context.job({joined(context, wanted).as<int64_t>().to_vector(total)}, sampling(samples));
    job.plan();
    return job.report();
  }

  static inline std::unique_ptr<PostgresDatabase> database;
  const Context context{Settings().attach("pg", database->url())};
  std::vector<int64_t> total;
  std::atomic<int64_t> calls = 0;
};

TEST_F(FunctionTrial, ASelectiveFilterSendsItsRowsToTheDatabase) {
  const auto rare = context.collection(ids()).filter([this](int64_t id) { return ++calls, id % 2000 == 0; });
  EXPECT_EQ(platforms_of(planned(rare, false), "join"), std::set<std::string>{"duckdb"});
  EXPECT_EQ(calls, 0);
  EXPECT_TRUE(platforms_of(planned(rare), "join").contains("postgres"));
  EXPECT_GT(calls, 0);
  EXPECT_LE(calls, 4096);

  int64_t expected = 0;
  for (int64_t id = 2000; id <= kRows; id += 2000) expected += id % 7;
  EXPECT_EQ(joined(context, rare).as<int64_t>().collect(), std::vector{expected});
}

TEST_F(FunctionTrial, ATableIsSampledThroughTheFunctionsBetween) {
  const auto rare =
      context.sql("SELECT id FROM orders").as<int64_t>().map([](int64_t id) { return id + 1; }).filter([](int64_t id) {
        return id % 100 == 0;
      });
  EXPECT_LT(estimated_rows_of(planned(rare), "filter"), kRows / 20);
  EXPECT_EQ(joined(context, rare).as<int64_t>().collect(), std::vector<int64_t>{6001});
}

TEST_F(FunctionTrial, ASlowFunctionIsCalledSeldomAndPricedAsSlow) {
  const auto slow = context.collection(ids()).map([this](int64_t id) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    return ++calls, id;
  });
  EXPECT_GT(planned(slow).estimated_ms, 10 * planned(slow, false).estimated_ms);
  EXPECT_LE(calls, 21);
}

TEST_F(FunctionTrial, AFunctionThatThrowsOrNeverEndsGivesNoEstimate) {
  const auto failing = context.collection(ids()).filter([](int64_t) -> bool { throw std::runtime_error("no"); });
  EXPECT_EQ(estimated_rows_of(planned(failing), "filter"), estimated_rows_of(planned(failing, false), "filter"));
  const auto endless = context.collection(ids()).flat_map([](int64_t id, Emit<int64_t>& emit) {
    for (;;) emit(id);
  });
  EXPECT_EQ(estimated_rows_of(planned(endless), "flat_map"), estimated_rows_of(planned(endless, false), "flat_map"));
}

TEST_F(FunctionTrial, TextIsSampledFromAFile) {
  const TempFolder folder;
  std::string text;
  for (int64_t id = 1; id <= kRows; ++id) text += std::to_string(id) + "\n";
  const auto rare = context.read_text(folder.write("ids.txt", text).string())
                        .map([](const std::string& line) { return int64_t{std::stoll(line)}; })
                        .filter([](int64_t id) { return id % 100 == 0; });
  EXPECT_LT(estimated_rows_of(planned(rare), "filter"), kRows / 20);
}

}  // namespace
}  // namespace dalang::test
