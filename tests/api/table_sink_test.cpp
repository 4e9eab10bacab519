// Writes to a database from the many jobs of one context. tests/engines/test_table_sinks.py has the rest.
#include <future>

#include "dalang/dalang.h"
#include "dalang/platform/embedded.h"
#include "support.h"

namespace dalang::test {
namespace {

void append_and_read_at_once(const std::string& target) {
  constexpr int kThreads = 3;
  constexpr int kWrites = 4;
  const Context context(Settings().attach("db", target));
  const auto pair = context.collection<int64_t>({1, -1});
  pair.write_table("db.t");
  std::vector<std::future<void>> threads(kThreads);
  for (auto& thread : threads) {
    thread = std::async(std::launch::async, [&] {
      for (int i = 0; i < kWrites; ++i) {
        pair.write_table("db.t", WriteMode::Append);
        EXPECT_EQ(context.sql("SELECT sum(value)::BIGINT FROM db.t").as<int64_t>().single(), 0);
      }
    });
  }
  for (auto& thread : threads) thread.get();

  // A job that has failed, or is only planned, holds nothing back.
  Job failed = context.job({context.sql("SELECT 0.5 AS value").to_table("db.t", WriteMode::Replace)});
  EXPECT_THROW(failed.run(), DataError);
  Job planned = context.job({context.table("db.t").to_table("db.t", WriteMode::Append)});
  planned.plan();
  pair.write_table("db.t", WriteMode::Append);
  EXPECT_EQ(context.table("db.t").collect<int64_t>().size(), 2U * (kThreads * kWrites + 2));
}

TEST(TableSink, ManyJobsShareAPostgresTable) { append_and_read_at_once(PostgresDatabase().url()); }

TEST(TableSink, ManyJobsShareASqliteFile) {
  const TempFolder folder;
  append_and_read_at_once(sqlite_database(folder / "lite.db", "VACUUM"));
}

TEST(TableSink, ManyJobsShareADuckDbFile) {
  const TempFolder folder;
  const std::string path = folder / "duck.db";
  EmbeddedDatabase::open({})->connect("", {})->execute("ATTACH '" + path + "'");
  append_and_read_at_once("duckdb:" + path);
}

}  // namespace
}  // namespace dalang::test
