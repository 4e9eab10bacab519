// Writes, transactions, time-outs and their reports, through the C++ API.
#include "dalang/script_report.h"
#include "table_support.h"

namespace dalang::test {
namespace {

class WriteJob : public TableTest {
 protected:
  Lines names() const { return lines(context.sql("SELECT name FROM customers ORDER BY id")); }
};

TEST_F(WriteJob, AnUpsertReportsWhatChanged) {
  const Table news = context.sql("FROM (VALUES (2, 'Bo'), (3, 'Cy'), (4, 'Di')) t(id, name)");
  Job job = news.to_table({"shop.customers", WriteMode::Upsert, {"id"}}).job();
  job.run();
  const WriteReport write = job.report().writes.at(0);
  EXPECT_EQ(std::tuple(write.action, write.inserted, write.updated, write.committed), std::tuple("upsert", 1, 1, true));
  EXPECT_EQ(names(), (Lines{"name", "Ann", "Bo", "Cy", "Di"}));

  job.run();
  EXPECT_EQ(job.report().writes.at(0).inserted + job.report().writes.at(0).updated, 0);
  EXPECT_TRUE(has(message_of<QueryError>([&] { news.write_table({"shop.customers", WriteMode::Append, {"id"}}); }),
                  "only an upsert"));
}

TEST_F(WriteJob, ASinkInTheSourcesDatabaseRunsThere) {
  Job job = orders.filter(col("total") > 100).to_table("shop.big").job();
  EXPECT_TRUE(has(job.explain(), "create shop.main.big, in place"));
  job.pin();
  job.run();
  const Report report = job.report();
  ASSERT_EQ(report.stages.size(), 1U);
  EXPECT_EQ(std::tuple(report.stages[0].platform, report.pinned, report.writes.at(0).inserted),
            std::tuple("sqlite", true, 4));
}

TEST_F(WriteJob, AScriptsReportCountsWritesOnceTheyAreCommitted) {
  const std::string script = "BEGIN; DELETE FROM shop.orders WHERE total > 100; COMMIT";
  ScriptReport report;
  for (const Statement& statement : context.statements(script)) {
    Job job = statement.job();
    job.run();
    report.add(job.report(), statement.line());
  }
  EXPECT_EQ(report.total().writes.at(0).deleted, 4);
  EXPECT_TRUE(report.total().writes.at(0).committed);
  EXPECT_EQ(report.statements().size(), 3U);
}

TEST_F(WriteJob, AReadOnlySourceRefusesSinksAndStatements) {
  const std::string target = "sqlite:" + (folder / "shop.db").string();
  Context reader(Settings().attach_read_only("shop", target));
  const Sink sink = reader.table("orders").to_table("shop.copy");
  EXPECT_TRUE(has(message_of<QueryError>([&] { sink.job().run(); }), "read-only"));
  EXPECT_TRUE(has(message_of<QueryError>([&] { reader.execute("DELETE FROM customers"); }), "read-only"));
  EXPECT_THROW(reader.job({sink}, Settings().set("sources.shop.read_only", "false")), UsageError);
  EXPECT_EQ(names().size(), 4U);
}

TEST_F(WriteJob, ATimeoutLeavesTheTableAsItWas) {
  const Table endless = context.sql("SELECT count(*) AS id FROM range(9000000000000000000) WHERE range % 7 = 9");
  Job job = context.job({endless.to_table("shop.customers", WriteMode::Replace)}, Settings().set("timeout", "200ms"));
  EXPECT_THROW(job.run(), TimedOut);
  EXPECT_EQ(std::tuple(job.report().error_kind, job.report().retryable), std::tuple("timeout", true));
  EXPECT_EQ(names().size(), 4U);
}

TEST_F(WriteJob, AWorkbookReadsBack) {
  customers.write(folder / "customers.xlsx");
  EXPECT_EQ(sorted(lines(context.read_xlsx(folder / "customers.xlsx"))), sorted(lines(customers)));
}

}  // namespace
}  // namespace dalang::test
