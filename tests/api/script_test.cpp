// Scripts from C++, with the examples of docs/scripts.md.
#include <thread>

#include "dalang/dalang.h"
#include "support.h"

namespace {

using Numbers = std::vector<int64_t>;
using Texts = std::vector<std::string>;

template <class Kind>
std::string error_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const Kind& error) {
    return error.what();
  }
  return "";
}

TEST(Script, ViewsAndSettingsHoldForLaterJobs) {
  dalang::Context context;
  context.execute("SET TimeZone = 'Asia/Jakarta'; CREATE VIEW small AS FROM range(10) WHERE range < ?", {{"1", 3}});
  const dalang::Table total = context.sql("SELECT sum(range)::BIGINT FROM small");
  EXPECT_EQ(total.collect<int64_t>(), Numbers{3});
  EXPECT_EQ(context.sql("SELECT hour(to_timestamp(0))").collect<int64_t>(), Numbers{7});

  Numbers earlier;
  dalang::Job job = context.job({total.as<int64_t>().to_vector(earlier)});
  context.execute("CREATE OR REPLACE VIEW small AS FROM range(5)");
  job.run();
  EXPECT_EQ(earlier, Numbers{3});
  EXPECT_EQ(total.collect<int64_t>(), Numbers{10});
  EXPECT_EQ(context.table("small").count().collect<int64_t>(), Numbers{5});
}

TEST(Script, StatementsOneByOne) {
  const dalang::Context context;
  const std::string script = "CREATE VIEW v AS SELECT 7::BIGINT; -- a comment\n\nFROM v;";
  Numbers numbers;
  for (const dalang::Statement& statement : context.statements(script)) {
    if (statement.gives_rows()) {
      numbers = statement.table().collect<int64_t>();
    } else {
      statement.job().run();
    }
  }
  EXPECT_EQ(numbers, Numbers{7});
  const auto statements = context.statements(script);
  EXPECT_EQ(statements[1].text(), "FROM v");
  EXPECT_EQ(statements[1].line(), 3);
  EXPECT_THROW(statements[0].table(), dalang::UsageError);
}

TEST(Script, OnlyRunningHasAnEffect) {
  const dalang::Context context;
  const dalang::Statement create = context.statements("CREATE VIEW v AS SELECT 1").at(0);
  create.job().plan();
  dalang::Job cancelled = create.job();
  cancelled.cancel();
  EXPECT_THROW(cancelled.run(), dalang::Cancelled);
  EXPECT_EQ(context.sql("SHOW TABLES").collect<std::string>(), Texts{});
}

TEST(Script, ErrorsKeepTheirKindAndPointToTheRightCall) {
  dalang::Context context;
  for (const char* text : {"SELECT 1; SELECT 2", "SET prefer = duckdb", "CREATE VIEW v AS SELECT 1"}) {
    EXPECT_NE(error_of<dalang::QueryError>([&] { context.sql(text).fields(); }).find("execute()"), std::string::npos);
  }
  const auto fails = [&] { context.execute("SELECT 1;\nSELECT error('no') FROM range(1); CREATE VIEW v AS SELECT 1"); };
  EXPECT_TRUE(error_of<dalang::DataError>(fails).ends_with("line 2, column 1"));
  EXPECT_THROW(context.table("v").fields(), dalang::QueryError);
}

TEST(Script, ViewsOverAProgramsRows) {
  dalang::Context context;
  context.add_table("Named", context.sql("SELECT 1::BIGINT AS n"));
  context.execute("CREATE VIEW v AS FROM named UNION ALL FROM bound WHERE $nothing IS NULL AND n IN $some",
                  {{"bound", context.sql("FROM range(9) AS t(n)")}, {"nothing", nullptr}, {"some", Numbers{4, 5}}});
  EXPECT_EQ(context.sql("FROM v ORDER BY n").collect<int64_t>(), (Numbers{1, 4, 5}));
  EXPECT_EQ(context.sql("SHOW TABLES").collect<std::string>(), (Texts{"Named", "v"}));
  EXPECT_THROW(context.execute("CREATE OR REPLACE VIEW named AS SELECT 1"), dalang::QueryError);
  EXPECT_THROW(context.add_table("V", context.sql("SELECT 1")), dalang::UsageError);
}

TEST(Script, DescribingComputesNothing) {
  dalang::Context context;
  context.add_table("failing", context.sql("SELECT error('no')::INT AS n FROM range(1)").cache());
  EXPECT_NO_THROW(context.execute("DESCRIBE failing; SHOW ALL TABLES; EXPLAIN FROM failing"));
}

TEST(Script, ManyThreadsShareAContext) {
  dalang::Context context;
  std::vector<std::jthread> threads;
  for (int64_t i = 0; i < 4; ++i) {
    threads.emplace_back([&context, i] {
      const std::string view = "v" + std::to_string(i);
      context.execute("SET optimizer.budget = 100; CREATE VIEW " + view + " AS SELECT $i::BIGINT", {{"i", i}});
      EXPECT_EQ(context.table(view).collect<int64_t>(), Numbers{i});
    });
  }
  threads.clear();
  EXPECT_EQ(context.sql("SHOW TABLES").collect<std::string>().size(), 4);
}

}  // namespace
