// Whole jobs with a fake cluster: what goes there, what stays there, and what is dropped.
#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>
#include <sstream>
#include <thread>

#include "dalang/context.h"
#include "dalang/table.h"
#include "dalang/text.h"
#include "fake_cluster.h"

namespace dalang::test {
namespace {

namespace fs = std::filesystem;

class Clusters : public testing::Test {
 protected:
  Clusters() {
    fs::create_directories(folder_);
    Context().sql("SELECT range AS id, range % 100 AS v FROM range(200000)").write(folder_ / "numbers.parquet");
  }
  ~Clusters() override { fs::remove_all(folder_); }

  Table numbers() const { return context.read_parquet(folder_ / "numbers.parquet"); }
  static Table total(const Table& rows) {
    return rows.aggregate(sql_expr("count(*)").as("n"), sql_expr("sum(v)").as("s"));
  }
  static Table next(const Table& state) { return state.select(col("id"), sql_expr("v + 1").as("v")); }
  static Settings with(const std::string& key, const std::string& value) { return Settings().set(key, value); }

  Job job_of(const Table& rows, const Settings& settings = {}) const {
    return context.job({rows.to_file(folder_ / "out.csv")}, settings);
  }
  /// The rows as CSV, without the header.
  std::string run(Job job) {
    job.run();
    report = job.report();
    EXPECT_EQ(cluster.kept, 0);
    std::stringstream text;
    text << std::ifstream(folder_ / "out.csv").rdbuf();
    return std::string(trim(text.str().substr(text.str().find('\n'))));
  }
  std::string run(const Table& rows, const Settings& settings = {}) { return run(job_of(rows, settings)); }

  std::set<std::string> platforms_of(const std::string& op, bool in_loop = false) const {
    std::set<std::string> platforms;
    for (const StageReport& stage : report.stages) {
      if (std::ranges::count(stage.operators, op) > 0 && (stage.loop || !in_loop)) platforms.insert(stage.platform);
    }
    return platforms;
  }
  int64_t bytes_here() const {
    int64_t bytes = 0;
    for (const TransferReport& transfer : report.transfers) bytes += transfer.bytes;
    return bytes;
  }

  const std::set<std::string> there = {"fake"};
  const std::set<std::string> here = {"duckdb"};
  const Settings preferring = with("prefer", "fake");
  ClusterState cluster;
  const Context context{with("fake.remote", "there").set("threads", "2"), {fake_cluster_plugin(cluster)}};
  Report report;

 private:
  const fs::path folder_ = fs::path(testing::TempDir()) / ("clusters" + std::to_string(::getpid()));
};

TEST_F(Clusters, ASmallJobIsNotEvenPricedThere) {
  EXPECT_EQ(run(total(numbers())), "200000,9900000");
  EXPECT_EQ(cluster.priced + cluster.begun, 0);
}

TEST_F(Clusters, AJobStartsThereAndEndsHereOnceItsRowsAreFew) {
  cluster.rates.startup_ms = 0;
  cluster.rates.run_ms = 0.1;
  const Table counts = numbers().group_by("v").aggregate(sql_expr("sum(id)").as("s"));
  const Table many = context.sql("SELECT range AS v FROM range(5000)");
  EXPECT_EQ(run(counts.join(many, "v").count()), "100");
  EXPECT_EQ(report.stages.front().platform, "fake");
  EXPECT_EQ(platforms_of("join"), here);
}

TEST_F(Clusters, APreferredOneScansAndSaysWhatItRefuses) {
  EXPECT_EQ(run(numbers().select(sql_expr("md5(v::VARCHAR)").as("m")).distinct().count(), preferring), "100");
  EXPECT_EQ(platforms_of("scan"), there);
  ASSERT_EQ(report.notes.size(), 1U);
  EXPECT_EQ(report.notes[0].reason, "it has no md5");
}

TEST_F(Clusters, BigStateStaysThereWhileTheConditionRunsHere) {
  const auto unfinished = [](const Table& state) {
    return state.aggregate(sql_expr("min(v)").as("least")).filter(sql_expr("md5(least::VARCHAR) <> md5('7')"));
  };
  EXPECT_EQ(run(total(numbers().do_while(next, unfinished)), preferring), "200000,11300000");
  EXPECT_EQ(platforms_of("filter", true), here);
  EXPECT_LT(bytes_here(), 1000);
  EXPECT_LE(cluster.fetched_rows, 7);
  EXPECT_LE(cluster.most_kept, 6);
}

TEST_F(Clusters, AnInvariantIsKeptThereAndSmallStateComesHere) {
  const Table halves = numbers().select(sql_expr("id // 2").as("half"), col("v")).distinct();
  const auto step = [&](const Table& state) {
    return halves.cross_join(state)
        .aggregate(sql_expr("max(x + v)").as("x"))
        .select(sql_expr("x + length(md5(x::VARCHAR)) - 32").as("x"));
  };
  EXPECT_EQ(run(context.sql("SELECT 0::BIGINT AS x").repeat(5, step), preferring), "495");
  const auto kept = std::ranges::find_if(report.transfers, &TransferReport::direct);
  ASSERT_NE(kept, report.transfers.end());
  EXPECT_EQ(std::tuple(kept->channel, kept->rows, kept->bytes), std::tuple("kept", 200000, 0));
  EXPECT_EQ(report.stages[kept->from_stage].runs, 1);
  EXPECT_EQ(cluster.fetched_rows, 0);
}

TEST_F(Clusters, EveryWayOfFallingBackGivesTheSameRows) {
  const auto swapped = [](const Table& state) {
    return next(state).semi_join(state.select("id"), "id").cross_join(state.count()).select("id", "v");
  };
  const Table rows = total(numbers().filter(sql_expr("id < 5000")).repeat(3, swapped));
  for (bool* ability :
       {&cluster.counts_rows, &cluster.selects_columns, &cluster.takes_left_rows, &cluster.leaves_rows}) {
    *ability = false;
    EXPECT_EQ(run(rows, preferring), "5000,262500");
    const bool falls_back = ability == &cluster.leaves_rows || ability == &cluster.takes_left_rows;
    if (falls_back) {
      EXPECT_GT(bytes_here(), 5000 * 8);
    }
    EXPECT_EQ(std::ranges::all_of(report.stages, &StageReport::counted), ability != &cluster.counts_rows);
    EXPECT_EQ(std::ranges::any_of(report.transfers, &TransferReport::direct), ability != &cluster.leaves_rows);
    *ability = true;
  }
}

TEST_F(Clusters, RandomPlacementsAndForcedReplansAgree) {
  const Table few = numbers().filter(sql_expr("id < 300"));
  const auto inner = [&](const Table& state) { return next(state).semi_join(few, "id"); };
  const auto outer = [&](const Table& state) { return state.repeat(2, inner); };
  const auto unfinished = [](const Table& state) { return state.filter(sql_expr("v < 6")); };
  const Table last = few.do_while(outer, unfinished);
  const Table rows = total(last.union_all(last.limit(0)));
  int with_direct = 0;
  for (int seed = 1; seed <= 24; ++seed) {
    Settings settings = with("optimizer.random_seed", std::to_string(seed));
    settings.set("optimizer.force_replans", seed % 2 == 0 ? "true" : "false")
        .set("prefer", seed % 3 == 0 ? "fake" : "");
    EXPECT_EQ(run(rows, settings), "300,16650") << "seed " << seed;
    with_direct += std::ranges::any_of(report.transfers, &TransferReport::direct) ? 1 : 0;
  }
  EXPECT_GE(with_direct, 8);
}

TEST_F(Clusters, ALoopLeavesOnceItsStateHasShrunk) {
  cluster.rates = {.startup_ms = 0, .cores = 1000, .run_ms = 2};
  const auto shrink = [](const Table& state) {
    const Table kept = state.filter(sql_expr("id < 10 OR v < 0")).hint({.selectivity = 1});
    return kept.select(col("id"), sql_expr("v + row_number() OVER (PARTITION BY id ORDER BY v)").as("v"));
  };
  EXPECT_EQ(run(total(numbers().repeat(200, shrink))), "10,2045");
  ASSERT_EQ(report.replans, 1);
  const auto ran_once_there = [](const StageReport& stage) {
    return stage.loop && stage.platform == "fake" && stage.runs == 1;
  };
  EXPECT_TRUE(std::ranges::any_of(report.abandoned[0].stages, ran_once_there));
  EXPECT_EQ(platforms_of("window", true), here);
  EXPECT_EQ(cluster.fetched_rows, 10);
}

TEST_F(Clusters, RowsThatTurnOutFewAreNotSentThere) {
  cluster.rates = {.startup_ms = 0, .cores = 1000, .run_ms = 30};
  cluster.link_ns_per_row = 1;
  const Table few = numbers().filter(sql_expr("md5(id::VARCHAR) = md5('5')")).hint({.selectivity = 20});
  const Table ranked = few.select(col("id"), sql_expr("rank() OVER (ORDER BY v, id)").as("v"));
  EXPECT_EQ(run(total(ranked)), "1,1");
  ASSERT_EQ(report.replans, 1);
  EXPECT_EQ(report.abandoned[0].stages.back().platform, "fake");
  EXPECT_EQ(platforms_of("window"), here);
}

TEST_F(Clusters, NothingIsKeptAfterAFailureOrACancel) {
  const Table rows = total(numbers().repeat(10, next));
  for (const bool cancels : {false, true}) {
    Job job = job_of(rows, preferring);
    int runs = 0;
    cluster.on_run = [&](StageIo& io) {
      if (++runs < 4) return;
      EXPECT_GT(cluster.kept, 0);
      io.remark("It went wrong.");
      cancels ? job.cancel() : throw DataError("overflow");
    };
    EXPECT_THROW(job.run(), Error);
    EXPECT_EQ(job.report().status, cancels ? Report::Status::Interrupted : Report::Status::Failed);
    EXPECT_EQ(job.report().remarks, std::vector<std::string>{"It went wrong."});
    EXPECT_EQ(cluster.kept, 0);
  }
}

TEST_F(Clusters, AStageTellsItsProgress) {
  Job job = job_of(total(numbers()), preferring);
  double seen = 0;
  cluster.on_run = [&](StageIo& io) {
    io.progress(0.5);
    while ((seen = job.progress()) == 0) std::this_thread::yield();
  };
  job.run();
  EXPECT_EQ(seen, 0.5);
}

TEST_F(Clusters, APinnedPlanKeepsItsChannels) {
  const Table rows = total(numbers().repeat(3, next));
  const std::string pinned = job_of(rows, preferring).pin();
  Job job = job_of(rows);
  job.pin(pinned);
  EXPECT_EQ(run(std::move(job)), "200000,10500000");
  EXPECT_EQ(platforms_of("scan"), there);
  EXPECT_TRUE(std::ranges::all_of(report.transfers, &TransferReport::direct));
  EXPECT_EQ(bytes_here() + cluster.fetched_rows, 0);
}

TEST_F(Clusters, APinnedPlanRunsAgainAfterRowsWereLost) {
  const Table rows = total(numbers().repeat(3, next));
  Job job = job_of(rows);
  job.pin(job_of(rows, preferring).pin());
  int runs = 0;
  cluster.on_run = [&](StageIo&) {
    if (++runs == 3) throw Declined("fake", "lost rows", "It lost rows.");
  };
  EXPECT_EQ(run(std::move(job)), "200000,10500000");
  EXPECT_EQ(report.abandoned.size(), 1U);
  EXPECT_EQ(platforms_of("scan"), there);
}

TEST_F(Clusters, APluginMustBringTheAddressAsASetting) {
  Plugin plugin = fake_cluster_plugin(cluster);
  plugin.settings.clear();
  EXPECT_THROW(Context(Settings(), {plugin}), UsageError);
  EXPECT_EQ(context.check().at(0).message, "a fake cluster");
}

}  // namespace
}  // namespace dalang::test
