// Where the parts of a loop run, and what is computed and moved how often.
#include <dalang/dalang.h>

#include "support.h"

namespace dalang::test {
namespace {

using Numbers = Dataset<int64_t>;

struct Outcome {
  std::vector<int64_t> rows;
  Report report;
};

Outcome run(const Context& context, const Numbers& numbers, const Settings& settings = {}) {
  Outcome outcome;
  Job job = context.job({numbers.to_vector(outcome.rows)}, settings);
  job.run();
  outcome.report = job.report();
  return outcome;
}

StageReport stage_with(const Report& report, const std::string& operator_name) {
  const auto found = std::ranges::find_if(
      report.stages, [&](const StageReport& stage) { return std::ranges::count(stage.operators, operator_name) > 0; });
  if (found == report.stages.end()) throw std::runtime_error("no " + operator_name + " in\n" + explain_text(report));
  return *found;
}

Numbers plus_one(const Numbers& state) {
  return state.map([](int64_t n) { return n + 1; });
}

TEST(LoopPlacement, ThePlanDoesNotGrowWithTheIterations) {
  const Context context;
  const Outcome few = run(context, context.collection<int64_t>({0}).repeat(2, plus_one));
  const Outcome many = run(context, context.collection<int64_t>({0}).repeat(5000, plus_one));
  EXPECT_EQ(many.rows, std::vector<int64_t>{5000});
  EXPECT_EQ(many.report.stages.size(), few.report.stages.size());
  EXPECT_EQ(stage_with(many.report, "loop").iterations, 5000);
  EXPECT_EQ(stage_with(many.report, "map").runs, 5000);
}

TEST(LoopPlacement, MemoryDoesNotGrowWithTheIterations) {
  // Each state is a tenth of what channels may hold, so anything that stayed behind would soon spill.
  const Context context(Settings().set("memory.limit", "32MB"));
  const Outcome outcome = run(context, context.collection(std::vector<int64_t>(100'000)).repeat(60, plus_one));
  EXPECT_EQ(outcome.rows, std::vector<int64_t>(100'000, 60));
  EXPECT_EQ(outcome.report.spilled_bytes, 0);
}

TEST(LoopPlacement, AStateLargerThanMemorySpills) {
  const Context context(Settings().set("memory.limit", "2MB"));
  const Outcome outcome = run(context, context.collection(std::vector<int64_t>(200'000)).repeat(3, plus_one));
  EXPECT_EQ(outcome.rows, std::vector<int64_t>(200'000, 3));
  EXPECT_GT(outcome.report.spilled_bytes, 0);
}

TEST(LoopPlacement, AnInvariantQueryRunsAndIsMovedOnce) {
  const PostgresDatabase database("CREATE TABLE t AS SELECT n::bigint FROM generate_series(1, 100) n");
  const Context context(Settings().attach("pg", database.url()));
  const auto result = context.collection<int64_t>({0}).repeat(10, [&](const Numbers& state) {
    return context.sql("SELECT n FROM pg.t WHERE n <= 3")
        .as<int64_t>()
        .map([](int64_t n, const std::vector<int64_t>& last) { return n == 1 ? n + last[0] : n; }, broadcast(state))
        .reduce(std::plus{});
  });
  const Outcome outcome = run(context, result);
  EXPECT_EQ(outcome.rows, std::vector<int64_t>{60});
  const StageReport scan = stage_with(outcome.report, "scan");
  EXPECT_EQ(scan.platform, "postgres");
  EXPECT_EQ(scan.runs, 1);
  EXPECT_FALSE(scan.loop);
  for (const auto& transfer : outcome.report.transfers) {
    EXPECT_TRUE(outcome.report.stages[transfer.from_stage].platform != "postgres" || transfer.rows == 3);
  }
}

TEST(LoopPlacement, WhatOnlyTheOuterLoopChangesIsNotRepeatedByTheInnerOne) {
  const Context context;
  const auto result = context.collection<int64_t>({1}).repeat(3, [](const Numbers& outer) {
    return outer.repeat(4, [&](const Numbers& inner) {
      const auto step = outer.filter([](int64_t) { return true; });
      return inner.map([](int64_t n, const std::vector<int64_t>& by) { return n + by[0]; }, broadcast(step));
    });
  });
  const Outcome outcome = run(context, result);
  EXPECT_EQ(outcome.rows, std::vector<int64_t>{125});
  EXPECT_EQ(stage_with(outcome.report, "filter").runs, 3);
  EXPECT_EQ(stage_with(outcome.report, "map").runs, 12);
}

/// Nested loops with shared parts, in SQL and C++, give one answer however they are placed.
TEST(LoopPlacement, RandomPlacementsAgree) {
  const TempFolder folder;
  const PostgresDatabase database(
      "CREATE TABLE e AS SELECT n::bigint AS a, (n * 7 + 3)::bigint % 40 AS b FROM generate_series(0, 39) n");
  const Context context(
      Settings()
          .attach("pg", database.url())
          .attach("lite",
                  sqlite_database(folder / "a.db", "CREATE TABLE k (n INTEGER); INSERT INTO k VALUES (1), (2), (5)")));
  const auto starts = context.table("lite.k").as<int64_t>().distinct();
  const auto result = starts.do_while(
      [&](const Numbers& seen) {
        const auto far = seen.repeat(2, [&](const Numbers& near) {
          return context.sql("SELECT b FROM pg.e JOIN near ON a = value", {{"near", near.as_table({"value"})}})
              .as<int64_t>();
        });
        const auto fresh = plus_one(far).difference(seen);
        return std::pair{seen.union_all(fresh).union_all(starts).distinct(), fresh.count()};
      },
      [](const std::vector<int64_t>& fresh) { return fresh[0] > 0; });

  std::set<int64_t> expected = {1, 2, 5};
  for (size_t before = 0; std::exchange(before, expected.size()) != expected.size();) {
    for (int64_t n : std::set(expected)) {
      if (n < 40) expected.insert((((n * 7 + 3) % 40) * 7 + 3) % 40 + 1);
    }
  }
  std::set<std::string> joiners;
  for (int seed = 0; seed < 16; ++seed) {
    Settings settings;
    settings.set("optimizer.random_seed", std::to_string(seed))
        .set("sources.pg.max_connections", seed % 2 == 0 ? "1" : "4");
    const Outcome outcome = run(context, result, settings);
    EXPECT_EQ(sorted(outcome.rows), std::vector(expected.begin(), expected.end())) << explain_text(outcome.report);
    joiners.merge(platforms_of(outcome.report, "join"));
  }
  EXPECT_TRUE(joiners.contains("postgres") && joiners.contains("duckdb"));
}

TEST(Hints, ConfineAnOperatorOrSayWhyTheyCannot) {
  const PostgresDatabase database("CREATE TABLE t AS SELECT n::bigint % 5 AS n FROM generate_series(1, 100) n");
  const Context context(Settings().attach("pg", database.url()));
  const auto numbers = context.table("pg.t").as<int64_t>();
  for (const std::string kind : {"postgres", "duckdb", "native"}) {
    const Outcome outcome = run(context, numbers.distinct().hint({.platforms = {kind}}));
    EXPECT_EQ(outcome.rows.size(), 5);
    EXPECT_EQ(platforms_of(outcome.report, kind == "native" ? "distinct" : "aggregate"), std::set{kind});
  }
  const auto on = [&](const std::string& platform) { run(context, plus_one(numbers).hint({.platforms = {platform}})); };
  EXPECT_TRUE(has(message_of<QueryError>([&] { on("pg"); }), "native: a hint allows only pg"));
  EXPECT_TRUE(has(message_of<QueryError>([&] { on("nativ"); }), "Did you mean \"native\"?"));
}

}  // namespace
}  // namespace dalang::test
