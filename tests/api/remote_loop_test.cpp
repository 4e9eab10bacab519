// Loops whose body is SQL in a database, while their condition is C++.
#include <dalang/dalang.h>

#include "support.h"

namespace dalang::test {
namespace {

struct Walker {
  int64_t node;
  int64_t toll;
};

struct Toll {
  int64_t digit;
  int64_t price;
};

constexpr int64_t kNodes = 400;
constexpr int64_t kDigits = 10;

/// Each node leads to the next.
constexpr auto kRoads =
    "CREATE TABLE roads (id BIGINT PRIMARY KEY, next BIGINT);"
    "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 399) "
    "INSERT INTO roads SELECT i, i + 1 FROM n";

Dataset<Toll> tolls(const Context& context) {
  std::vector<Toll> all;
  for (int64_t digit = 0; digit < kDigits; ++digit) all.push_back({digit, digit * digit});
  return context.collection(std::move(all));
}

int64_t toll_up_to(int64_t node) {
  int64_t total = 0;
  for (int64_t passed = 0; passed < node; ++passed) total += (passed % kDigits) * (passed % kDigits);
  return total;
}

Dataset<Walker> step(const Context& context, const Dataset<Walker>& walkers, const Dataset<Toll>& prices) {
  return context
      .sql("SELECT next AS node, toll + price AS toll FROM w JOIN db.roads ON id = node JOIN t ON digit = id % 10",
           {{"w", walkers}, {"t", prices}})
      .as<Walker>();
}

/// The rows that went from each input into the stages that join.
std::multiset<int64_t> rows_sent(const Report& report) {
  std::multiset<int64_t> rows;
  for (const auto& transfer : report.transfers) {
    if (std::ranges::count(report.stages[transfer.to_stage].operators, "join") > 0) rows.insert(transfer.rows);
  }
  return rows;
}

struct Placement {
  std::string kind;
  std::string key;
  std::string value;
};

std::ostream& operator<<(std::ostream& out, const Placement& placement) {
  return out << placement.kind << "_" << placement.key << "_" << placement.value;
}

class RemoteLoop : public testing::TestWithParam<Placement> {
 protected:
  Settings settings() {
    const Placement& placement = GetParam();
    const std::string target =
        placement.kind == "postgres" ? server_.emplace(kRoads).url() : sqlite_database(folder_ / "roads.db", kRoads);
    Settings all;
    all.attach("db", target).set("prefer", placement.kind).set("sources.db." + placement.key, placement.value);
    return all;
  }

  /// The one walker that the loop ends with.
  Walker run(const Dataset<Walker>& loop) {
    std::vector<Walker> walkers;
    Job job = loop.to_vector(walkers).job();
    job.run();
    report_ = job.report();
    EXPECT_EQ(platforms_of(report_, "join"), std::set{GetParam().kind}) << explain_text(report_);
    EXPECT_EQ(walkers.size(), 1U);
    return walkers.at(0);
  }

  TempFolder folder_;
  std::optional<PostgresDatabase> server_;
  Context context_{settings()};
  Dataset<Walker> start_ = context_.collection({Walker{0, 0}});
  Dataset<Toll> tolls_ = tolls(context_);
  Report report_;
};

TEST_P(RemoteLoop, MovesTheInvariantInputOnce) {
  const Walker end = run(start_.do_while([&](const Dataset<Walker>& now) { return step(context_, now, tolls_); },
                                         [](const std::vector<Walker>& now) { return now.at(0).node < kNodes; }));
  EXPECT_EQ(end.node, kNodes);
  EXPECT_EQ(end.toll, toll_up_to(kNodes));
  EXPECT_EQ(rows_sent(report_), (std::multiset{kDigits, kNodes})) << explain_text(report_);
}

TEST_P(RemoteLoop, MovesWhatAnOuterLoopChangesOnceInEachOfItsIterations) {
  const Walker end = run(start_.repeat(3, [&](const Dataset<Walker>& outer, const Dataset<int64_t>& round) {
    const auto raised = tolls_.map(
        [](const Toll& toll, const std::vector<int64_t>& number) { return Toll{toll.digit, toll.price + number[0]}; },
        broadcast(round));
    return outer.repeat(20, [&](const Dataset<Walker>& now) { return step(context_, now, raised); });
  }));
  EXPECT_EQ(end.toll, toll_up_to(60) + 20 * (0 + 1 + 2));
  EXPECT_EQ(rows_sent(report_), (std::multiset<int64_t>{3 * kDigits, 60})) << explain_text(report_);
}

TEST_P(RemoteLoop, KeepsTwoBodiesApart) {
  const auto free = tolls_.map([](const Toll& toll) { return Toll{toll.digit, 0}; });
  const Walker end = run(start_.repeat(10, [&](const Dataset<Walker>& now) {
    const auto paid = step(context_, now, tolls_).map([](const Walker& walker) { return walker; });
    return step(context_, paid, free);
  }));
  EXPECT_EQ(end.node, 20);
  EXPECT_EQ(end.toll, 2 * (0 + 4 + 16 + 36 + 64));
}

TEST_P(RemoteLoop, ServesTheNextJobAfterAConditionThrows) {
  const auto body = [&](const Dataset<Walker>& now) { return step(context_, now, tolls_); };
  const auto failing = start_.do_while(body, [](const std::vector<Walker>& now) {
    if (now.at(0).node == 5) throw std::runtime_error("out of fuel");
    return true;
  });
  EXPECT_TRUE(has(message_of<Error>([&] { run(failing); }), "out of fuel"));
  EXPECT_EQ(run(start_.repeat(7, body)).toll, toll_up_to(7));
}

INSTANTIATE_TEST_SUITE_P(Databases, RemoteLoop,
                         testing::Values(Placement{"postgres", "max_connections", "4"},
                                         Placement{"postgres", "max_connections", "1"},
                                         Placement{"postgres", "temp_tables", "false"},
                                         Placement{"sqlite", "temp_tables", "true"}),
                         testing::PrintToStringParamName());

TEST(PostgresLoop, ReadsOneSnapshot) {
  const PostgresDatabase server(kRoads);
  const Context context(Settings().attach("db", server.url()).set("prefer", "postgres"));
  const auto prices = tolls(context);
  const auto walk = context.collection({Walker{0, 0}})
                        .do_while([&](const Dataset<Walker>& now) { return step(context, now, prices); },
                                  [&](const std::vector<Walker>& now) {
                                    server.execute("UPDATE roads SET next = 399");
                                    return now.at(0).node < 3;
                                  });
  EXPECT_EQ(walk.collect().at(0).node, 3);
}

}  // namespace
}  // namespace dalang::test
