// What is concluded from the run log, on runs that are made up.
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "../api/support.h"
#include "dalang/dalang.h"
#include "dalang/text.h"
#include "learning/cost_fit.h"
#include "learning/cost_profile_json.h"
#include "learning/run_log.h"
#include "learning/stage_timings.h"
#include "learning/track_record.h"

namespace dalang {
namespace {

constexpr uint64_t kTimedPlatform = 7;
constexpr int64_t kDay = 86'400;
constexpr auto kScan = static_cast<size_t>(Work::Scan);
constexpr auto kJoin = static_cast<size_t>(Work::Join);
constexpr auto kSort = static_cast<size_t>(Work::Sort);
constexpr auto kFetch = static_cast<size_t>(Work::Fetch);

/// A platform whose scans and joins take so many times what the formulas say.
struct MadeUpPlatform {
  double scan = 1;
  double join = 1;
  double noise = 0.1;  ///< The standard deviation of the logarithm of a stage's time.
  double stalls = 0;   ///< The share of stages that take 50 times as long.

  std::vector<RunRecord> runs(size_t count, uint64_t seed) const {
    std::mt19937_64 random(seed);
    std::uniform_real_distribution<double> share;
    std::lognormal_distribution<double> work(3, 1.5);
    std::lognormal_distribution<double> luck(0, noise);
    std::vector<RunRecord> all;
    for (size_t i = 0; i < count; ++i) {
      StageTiming stage{.platform = kTimedPlatform};
      stage.work_ms[kScan] = work(random);
      stage.work_ms[kJoin] = work(random);
      stage.busy_ms = (scan * stage.work_ms[kScan] + join * stage.work_ms[kJoin]) * luck(random);
      if (share(random) < stalls) stage.busy_ms *= 50;
      all.push_back({.query = random(), .timings = {stage}});
    }
    return all;
  }
};

TEST(CostFit, FindsConsistentFactorsAmongOutliers) {
  for (uint64_t seed = 1; seed <= 5; ++seed) {
    const auto model = refit_costs({}, MadeUpPlatform{.scan = 4, .join = 0.5, .stalls = 0.1}.runs(100, seed), 0);
    ASSERT_EQ(model.size(), 1U) << seed;
    EXPECT_NEAR(model[0].factors[kScan], 4, 0.4) << seed;
    EXPECT_NEAR(model[0].factors[kJoin], 0.5, 0.15) << seed;
  }
}

TEST(CostFit, WorkThatWasNeverSeenFollowsTheRest) {
  const auto model = refit_costs({}, MadeUpPlatform{.scan = 4, .join = 4}.runs(100, 1), 0);
  ASSERT_EQ(model.size(), 1U);
  EXPECT_GT(model[0].factors[kSort], 2);
  EXPECT_LT(model[0].factors[kSort], 4);
  EXPECT_EQ(model[0].factors[kFetch], 1);
}

TEST(CostFit, IsRefusedOnNoise) {
  for (uint64_t seed = 1; seed <= 20; ++seed) {
    EXPECT_TRUE(refit_costs({}, MadeUpPlatform{.noise = 1}.runs(32, seed), 0).empty()) << seed;
    EXPECT_TRUE(refit_costs({}, MadeUpPlatform{.stalls = 0.1}.runs(32, seed), 0).empty()) << seed;
  }
}

TEST(CostFit, OneQueryProvesNothingOfOthers) {
  auto runs = MadeUpPlatform{.scan = 4}.runs(50, 1);
  for (auto& run : runs) run.query = 1;
  EXPECT_TRUE(refit_costs({}, runs, 0).empty());
}

TEST(CostFit, IsDroppedWhenItFailsOrAges) {
  const auto model = refit_costs({}, MadeUpPlatform{.scan = 4}.runs(40, 1), 0);
  EXPECT_EQ(refit_costs(model, MadeUpPlatform{}.runs(3, 2), kDay).size(), 1U);
  EXPECT_TRUE(refit_costs(model, MadeUpPlatform{}.runs(40, 2), kDay).empty());
  EXPECT_TRUE(refit_costs(model, {}, 40 * kDay).empty());
}

TEST(CostFit, BelongsToOneCalibration) {
  PlatformChoice platform{.identity = "postgres db"};
  const uint64_t before = timing_key(platform);
  platform.corrections[Work::Scan] = 2;
  EXPECT_EQ(timing_key(platform), before);
  platform.calibration.slowness[Work::Scan] = 2;
  EXPECT_NE(timing_key(platform), before);
}

TEST(RunLog, KeepsAModelForAsLongAsItsRunsSupportIt) {
  const test::TempFolder folder;
  const auto after = [&](const std::vector<RunRecord>& runs) {
    for (const auto& run : runs) RunLog(folder.path(), 1'000'000).append(run);
    RunLog log(folder.path(), 1'000'000);
    log.open();
    EXPECT_TRUE(log.warnings().empty());
    const FittedCosts* fitted = log.fitted_costs(kTimedPlatform);
    return fitted != nullptr ? fitted->factors[kScan] : 1;
  };
  EXPECT_EQ(after(MadeUpPlatform{.scan = 4}.runs(4, 1)), 1);
  EXPECT_NEAR(after(MadeUpPlatform{.scan = 4}.runs(30, 2)), 4, 0.6);
  EXPECT_EQ(after(MadeUpPlatform{}.runs(160, 3)), 1);
}

/// A query that SQLite runs best, and made-up runs that say otherwise.
class Misled : public testing::Test {
 protected:
  Report report(bool runs = false) const {
    Job job = context_.sql("SELECT max(n) FROM t").to_file(folder_ / "out.csv").job();
    runs ? job.run() : job.plan();
    return job.report();
  }

  static std::string place_in(const Report& report) {
    const auto places = test::platforms_of(report, "aggregate");
    return join({places.begin(), places.end()}, ",");
  }

  void log_slow_aggregates() const {
    StageTiming slow{.platform = timing_key({.identity = "sqlite " + canonical(folder_ / "t.db").string()}),
                     .busy_ms = 2000};
    slow.work_ms.at(static_cast<size_t>(Work::Aggregate)) = 100;
    for (uint64_t query = 1; query <= 16; ++query) {
      RunLog(folder_.path(), 1'000'000).append({.time = std::time(nullptr), .query = query, .timings = {slow}});
    }
  }

  /// Rewrites the log as if the last run had taken an hour.
  void prolong_last_run() const {
    const std::string text = folder_.read("runs.log");
    const size_t last = text.rfind('\n', text.size() - 2) + 1;
    RunRecord run = parse_run_line(text.substr(last)).value();
    ASSERT_EQ(run.sightings.at(0).kind, Sighting::Kind::Run);
    run.sightings.resize(1);
    run.sightings[0].value = 3'600'000;
    folder_.write("runs.log", text.substr(0, last) + run_line(run));
  }

  const test::TempFolder folder_;
  const Context context_{
      Settings().set("state.directory", folder_.path()).attach("db", test::sqlite_database(folder_ / "t.db", R"(
      CREATE TABLE t AS WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 50000)
      SELECT CAST(n AS INTEGER) AS n FROM r)"))};
};

TEST_F(Misled, AnAdoptedModelChangesThePlan) {
  EXPECT_EQ(place_in(report()), "sqlite");
  log_slow_aggregates();
  const Report corrected = report();
  EXPECT_EQ(place_in(corrected), "duckdb");
  EXPECT_EQ(corrected.remarks,
            std::vector<std::string>{"The costs of db were corrected by a model fitted to 16 earlier runs."});
  context_.reset_learning();
  EXPECT_EQ(place_in(report()), "sqlite");
}

TEST_F(Misled, APlanThatProvesSlowerIsLeftAgain) {
  EXPECT_EQ(place_in(report(true)), "sqlite");
  log_slow_aggregates();
  EXPECT_EQ(place_in(report(true)), "duckdb");
  prolong_last_run();
  for (int run = 0; run < 2; ++run) {
    const Report later = report(true);
    EXPECT_EQ(place_in(later), "sqlite");
    EXPECT_EQ(later.remarks,
              std::vector<std::string>{"Earlier runs were not used, since they led to a slower plan for this query."});
  }
}

struct TimedRun {
  uint64_t plan;
  double ms;
  bool finished = true;
};

bool trusts_advice_after(std::initializer_list<TimedRun> runs, int64_t day = 0) {
  const test::TempFolder folder;
  RunLog log(folder.path(), 1'000'000);
  for (const auto& [plan, ms, finished] : runs) {
    log.append({.sightings = TrackRecord(log, 1, 0).sightings(plan, ms, finished)});
    log.open();
  }
  return TrackRecord(log, 1, day * kDay).trusts_advice();
}

TEST(TrackRecord, DistrustsOnlyAnotherPlanThatIsClearlySlower) {
  EXPECT_FALSE(trusts_advice_after({{1, 500}, {2, 2500}}));
  EXPECT_FALSE(trusts_advice_after({{1, 500}, {2, 2500, false}}));
  EXPECT_TRUE(trusts_advice_after({{1, 500}, {1, 2500}}));
  EXPECT_TRUE(trusts_advice_after({{1, 500}, {2, 700}}));
  EXPECT_TRUE(trusts_advice_after({{1, 5}, {2, 50}}));
  EXPECT_TRUE(trusts_advice_after({{1, 5, false}, {2, 2500}}));
}

TEST(TrackRecord, TrustsAgainIfDoingWithoutIsNoBetterOrAfterAWeek) {
  EXPECT_FALSE(trusts_advice_after({{1, 500}, {2, 2500}, {1, 600}}));
  EXPECT_TRUE(trusts_advice_after({{1, 500}, {2, 2500}, {1, 600}}, 8));
  EXPECT_TRUE(trusts_advice_after({{1, 500}, {2, 2500}, {3, 3000}}));
  EXPECT_TRUE(trusts_advice_after({{1, 500}, {2, 2500}, {3, 3000}, {2, 2500}}));
}

// Users have files like these, so these texts must never change. A new version of a format gets a test of its own.

TEST(StoredFiles, ALogAndAModelOfVersion1StillOpen) {
  const test::TempFolder folder;
  folder.write("runs.log",
               "dalang run log 1\n"
               R"(faf2c422389ad230 {"salt":"0000000000005a17","time":1000,"query":"b80ea9786a5e3f81","seen":[)"
               R"({"key":"f28a4b3c917c7c8a","rows":20,"guess":4000,"size":20000,"stamp":"788757213a5edd71"},)"
               R"({"key":"a1eca8c73f00b16b","call_ns":250,"opaque":true}],)"
               R"("stages":[{"platform":"0cba0a460b58665e","busy_ms":12,"weight":1,"work_ms":{"scan":3}}]})"
               "\n");
  folder.write("runs.model",
               "dalang cost model 1\n"
               R"(abdfa1ac1b54f7d0 [{"platform":"0cba0a460b58665e","time":1000,"runs":12,"factors":{"scan":4}}])"
               "\n");
  RunLog log(folder.path(), 1'000'000);
  log.open();
  EXPECT_TRUE(log.warnings().empty());
  const Experience counted = log.find(1, 1000).value_or(Experience());
  EXPECT_EQ(counted.value, 20);
  EXPECT_EQ(counted.size, 20'000);
  EXPECT_TRUE(log.has_stamp(counted, 3));
  EXPECT_EQ(log.find(2, 1000).value_or(Experience()).value, 250);
  const FittedCosts* fitted = log.fitted_costs(kTimedPlatform);
  ASSERT_NE(fitted, nullptr);
  EXPECT_EQ(fitted->factors, (WorkFigures{1, 4, 1, 1, 1, 1, 1, 1, 1}));
}

TEST(StoredFiles, AProfileOfVersion1StillOpens) {
  const CostProfile profile = parse_cost_profile(R"({"version": 1, "platforms": {
      "duckdb": {"cores": 7.2, "threads": 8, "slowness": {"start": 1, "scan": 2, "lookup": 3, "join": 4,
                 "aggregate": 5, "sort": 6, "compute": 7, "fetch": 8, "send": 9}},
      "postgres db:5432": {"round_trip_ms": 21.3, "network_ns_per_byte": 80}}})");
  const CostProfileEntry& engine = profile.at("duckdb");
  EXPECT_EQ(engine.threads, 8);
  EXPECT_EQ(engine.calibration.cores, 7.2);
  EXPECT_EQ(engine.calibration.slowness.size(), 9U);
  EXPECT_EQ(engine.calibration.slowness.at(Work::Sort), 6);
  EXPECT_EQ(profile.at("postgres db:5432").calibration.round_trip_ms, 21.3);
  EXPECT_EQ(profile.at("postgres db:5432").calibration.network_ns_per_byte, 80);
}

Experience having_seen(std::initializer_list<double> counts, Sighting::Kind kind = Sighting::Kind::Rows) {
  Experience past;
  for (const double rows : counts) past.add({.kind = kind, .value = rows, .guess = 5000, .size = 100'000}, 0);
  return past;
}

Circumstances planned_on_day(int64_t day) {
  return {.guess = Cardinality::about(5000, 3, 0.5), .size = 100'000, .now = day * kDay};
}

TEST(Experience, Fades) {
  const Experience past = having_seen({100});
  const Cardinality fresh = rows_from_count(past, planned_on_day(0)).value();
  const Cardinality old = rows_from_count(past, planned_on_day(60)).value();
  EXPECT_EQ(old.expected, 100);
  EXPECT_GT(old.high, 4 * fresh.high);
  EXPECT_LT(old.confidence, fresh.confidence);
  EXPECT_TRUE(past.has_expired(100 * kDay));
}

TEST(Experience, FollowsOneChangeButNotEveryJump) {
  const Cardinality changed = rows_from_count(having_seen({100, 100, 900}), planned_on_day(0)).value();
  EXPECT_EQ(changed.expected, 900);
  EXPECT_LE(changed.low, 100);
  EXPECT_EQ(rows_from_count(having_seen({100, 90'000, 10}), planned_on_day(0))->expected, 5000);
}

TEST(Experience, YieldsToStatisticsThatSaySomethingNew) {
  Circumstances present = planned_on_day(0);
  present.same_statistics = false;
  EXPECT_EQ(rows_from_count(having_seen({100}), present)->expected, 100);
  present.guess = Cardinality::about(90'000, 1.1, 0.9);
  const Cardinality rows = rows_from_count(having_seen({100}), present).value();
  EXPECT_EQ(rows.expected, 90'000);
  EXPECT_LE(rows.low, 100);
}

TEST(Experience, ALowerBoundOnlyRaises) {
  EXPECT_FALSE(rows_from_count(having_seen({100}, Sighting::Kind::AtLeast), planned_on_day(0)));
  EXPECT_GE(rows_from_count(having_seen({50'000}, Sighting::Kind::AtLeast), planned_on_day(0))->expected, 50'000);
  Experience whole = having_seen({100});
  whole.add({.kind = Sighting::Kind::AtLeast, .value = 10}, 0);
  EXPECT_EQ(rows_from_count(whole, planned_on_day(0))->expected, 100);
}

}  // namespace
}  // namespace dalang
