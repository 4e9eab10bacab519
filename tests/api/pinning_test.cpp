// Pinned plans and objectives, as far as they need C++.
#include <cmath>

#include "dalang/dalang.h"
#include "dalang/platform/plugin.h"
#include "support.h"

namespace dalang::test {
namespace {

using Numbers = std::vector<int64_t>;

Job scaled(const Context& context, Numbers numbers, int64_t factor, Numbers& out) {
  const auto scale = [factor](int64_t n) { return n * factor; };
  return context.collection(std::move(numbers)).map(scale).to_vector(out).job();
}

TEST(Pinning, TakesEachRunsFunctionsAndCollections) {
  const Context context;
  Numbers out;
  const std::string reviewed = scaled(context, {1, 2}, 10, out).pin();

  Job tonight = scaled(context, {3, 4, 5}, 2, out);
  tonight.pin(reviewed);
  tonight.run();

  EXPECT_EQ(sorted(out), (Numbers{6, 8, 10}));
  EXPECT_TRUE(tonight.report().pinned);
  EXPECT_FALSE(pinned_program(reviewed));

  Job other = context.collection(Numbers{1}).to_vector(out).job();
  other.pin(reviewed);
  EXPECT_TRUE(has(message_of<QueryError>([&] { other.run(); }), "another program"));
  other.pin("{}");
  EXPECT_TRUE(has(message_of<QueryError>([&] { other.run(); }), "no pinned plan"));
  EXPECT_EQ(out.size(), 3);
}

Objective spare_sqlite() {
  return {.name = "spare_sqlite", .unit = "operators", .make = [](const Configuration& /*settings*/) {
            return [](const Usage& usage) {
              return usage.node != nullptr && usage.platform != nullptr && usage.platform->kind() == "sqlite" ? 1.0
                                                                                                              : 0.0;
            };
          }};
}

TEST(Objectives, APluginsModelChangesThePlan) {
  const TempFolder folder;
  const std::string target = sqlite_database(folder / "t.db", R"(
      CREATE TABLE t AS WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 50000)
      SELECT CAST(n AS INTEGER) AS n FROM r)");
  const Context context(Settings().attach("db", target), {{.name = "mine", .objectives = {spare_sqlite()}}});
  const auto run = [&](const std::string& objective) {
    Job job = context.job({context.sql("SELECT max(n) AS n FROM t").to_file(folder / "out.csv")},
                          Settings().set("optimizer.objective", objective));
    job.run();
    EXPECT_EQ(folder.read("out.csv"), "n\n50000\n");
    return job.report();
  };

  EXPECT_EQ(platforms_of(run("time"), "aggregate"), std::set<std::string>{"sqlite"});
  const Report spared = run("spare_sqlite");
  EXPECT_EQ(platforms_of(spared, "aggregate"), std::set<std::string>{"duckdb"});
  EXPECT_TRUE(has(explain_text(spared), "Estimated spare_sqlite: 1 operators"));
}

TEST(Objectives, AFaultyModelIsNamed) {
  const auto error_of = [](const CostModel& model) {
    const Objective objective{"odd", "", [=](const Configuration& /*settings*/) { return model; }};
    const Context context(Settings().set("optimizer.objective", "odd"), {{.name = "mine", .objectives = {objective}}});
    return message_of<UsageError>([&] { context.sql("SELECT 1").to_output({}).job().plan(); });
  };
  EXPECT_TRUE(has(error_of([](const Usage&) { return -1.0; }), R"("odd" of plugin "mine" gave the price -1)"));
  EXPECT_TRUE(has(error_of([](const Usage&) { return std::nan(""); }), "gave the price nan"));
  EXPECT_TRUE(
      has(error_of([](const Usage&) -> double { throw std::runtime_error("no tariff"); }), "failed: no tariff"));
  EXPECT_TRUE(has(error_of(nullptr), "gave no cost model"));
}

TEST(Objectives, ANameIsTakenOnce) {
  const auto error_of = [](const std::string& name) {
    Objective second = spare_sqlite();
    second.name = name;
    return message_of<UsageError>([&] { Context({}, {{.name = "mine", .objectives = {spare_sqlite(), second}}}); });
  };
  EXPECT_TRUE(has(error_of("spare_sqlite"), "exists already"));
  EXPECT_TRUE(has(error_of("money"), "is built in"));
}

}  // namespace
}  // namespace dalang::test
