// How steps become one plan: names, sharing, conversions, hints and errors.
#include "table_support.h"

namespace dalang::test {
namespace {

using TablePrograms = TableTest;

struct Sale {
  int64_t id;
  double total;
};

struct Tag {
  std::string label;
  std::vector<int64_t> sizes;
};

struct Tagged {
  std::vector<Tag> tags;
};

TEST_F(TablePrograms, ResolveNamesFromTheInsideOut) {
  const Table before = context.sql("SELECT count(*) FROM customers");
  context.add_table("Customers", context.sql("FROM range(10)"));
  const Table twenty = context.sql("FROM range(20)");
  const auto rows = [](const Table& table) { return table.collect<int64_t>().at(0); };
  EXPECT_EQ(rows(before), 3);
  EXPECT_EQ(rows(context.sql("SELECT count(*) FROM shop.customers")), 3);
  EXPECT_EQ(rows(context.sql("SELECT count(*) FROM CUSTOMERS")), 10);
  EXPECT_EQ(rows(context.table("customers").count()), 10);
  EXPECT_EQ(rows(context.sql("SELECT count(*) FROM customers", {{"CUSTOMERS", twenty}})), 20);
  EXPECT_EQ(rows(context.sql("WITH customers AS (SELECT 1) SELECT count(*) FROM customers", {{"customers", twenty}})),
            1);

  context.add_table("total", context.table("nowhere"));
  EXPECT_EQ(rows(context.sql("SELECT count(total) FROM orders")), 6);
  EXPECT_TRUE(has(fault(context.sql("FROM twenti", {{"twenty", twenty}})), "Did you mean \"twenty\"?"));
  EXPECT_THROW((void)context.sql("FROM t", {{"t", twenty}, {"T", twenty}}), UsageError);
  EXPECT_THROW((void)Context().sql("FROM t", {{"t", twenty}}), UsageError);
  EXPECT_THROW((void)twenty.union_all(Context().sql("SELECT 1")), UsageError);
}

TEST_F(TablePrograms, ComputeASharedStepOnce) {
  const Table random = context.sql("SELECT random() AS r FROM range(100)");
  EXPECT_EQ(lines(random.difference(random).count())[1], "0");
  EXPECT_EQ(lines(context.sql("SELECT count(*) FROM t a JOIN t b USING (r)", {{"t", random}}))[1], "100");
  expect_rows(context.sql("SELECT id, (SELECT count(*) FROM t b WHERE b.total < a.total) AS n FROM t a",
                          {{"t", orders.filter(sql_expr("EXISTS (FROM customers c WHERE c.id <= customer)"))}}),
              "SELECT id, rank() OVER (ORDER BY total) - 1 AS n FROM orders WHERE id < 6");
  const Report alone = report_of(orders.filter(col("id") > 1).select("id").union_all(orders.select("id")));
  EXPECT_EQ(count_operators(*alone.logical_plan, "scan"), 2);
  EXPECT_EQ(count_operators(*alone.logical_plan, "reuse"), 0);
}

TEST_F(TablePrograms, CacheRows) {
  const Table random = context.sql("SELECT random() AS r FROM range(5000)").sort("r").cache();
  const Lines first = lines(random.limit(3).union_all(random.named("again").limit(0)));
  const Lines all = lines(random);
  EXPECT_EQ(all.size(), 5001U);
  EXPECT_EQ(sorted(first), sorted(Lines(all.begin(), all.begin() + 4)));
  EXPECT_EQ(all, lines(random));
  EXPECT_TRUE(std::ranges::is_sorted(random.collect<double>()));
}

TEST_F(TablePrograms, DivideDecimalsExactly) {
  const Table few = orders.filter(col("id") < 3);
  EXPECT_EQ(lines(few.select(call("decimal_div", col("id").sum(), 8, 2, "down").as("n"))), (Lines{"n", "0.37"}));
  const auto mean = call("decimal_avg", col("id"), 2).filter(col("id") > 0).over();
  EXPECT_EQ(lines(few.select(mean.as("n"))), (Lines{"n", "1.50", "1.50"}));
}

TEST_F(TablePrograms, FallBackInMidPlan) {
  const Table lists =
      orders.filter(col("id") < 3).select(sql_expr("struct_insert(struct_pack(a := 1), b := id + 1).b").as("n"));
  const Table both = lists.union_all(lists).filter(col("n") > 2);
  EXPECT_EQ(lines(both), (Lines{"n", "3", "3"}));
  EXPECT_TRUE(report_of(both).fallback_reason);

  const Table pivot = context.sql("PIVOT t ON state USING count(*)", {{"t", orders.select("state")}});
  EXPECT_EQ(lines(pivot), (Lines{"open,paid,sent", "2,3,1"}));
  EXPECT_TRUE(has(fault(pivot.limit(1)), "depend on the data"));
}

TEST_F(TablePrograms, NeverConfuseColumnsOfOneName) {
  const Table twins = context.sql("SELECT 1 AS a, 2 AS a, 3 AS b");
  EXPECT_EQ(lines(twins.filter(col("b") > 0)), (Lines{"a,a,b", "1,2,3"}));
  EXPECT_EQ(lines(twins.with_names({"x", "y", "z"}).select("y")), (Lines{"y", "2"}));
  for (const Table& table : {twins.select("a"), twins.drop("a"), context.sql("SELECT t.A FROM t", {{"t", twins}})}) {
    EXPECT_TRUE(has(fault(table), "several columns called \"a\""));
  }
  EXPECT_TRUE(has(fault(customers.rename("id", "Name")), "several columns would be called"));
  EXPECT_TRUE(has(fault(orders.zip_with_id()), "several columns would be called \"id\""));
}

TEST_F(TablePrograms, ConvertWithoutLoss) {
  const auto sale = context.sql("SELECT 1.5 AS TOTAL, 'x' AS other, 2::HUGEINT AS id").collect<Sale>().at(0);
  EXPECT_EQ(std::pair(sale.id, sale.total), std::pair(int64_t{2}, 1.5));
  const auto tag = context.sql("SELECT [{extra: 0, SIZES: [1, 2], label: 'a'::ENUM('a')}] AS tags").collect<Tagged>();
  EXPECT_EQ(tag.at(0).tags.at(0).label, "a");
  EXPECT_EQ(tag.at(0).tags.at(0).sizes, (std::vector<int64_t>{1, 2}));

  using Instant = std::chrono::sys_time<std::chrono::microseconds>;
  const Context tokyo(Settings().set("time_zone", "Asia/Tokyo"));
  EXPECT_EQ(tokyo.sql("SELECT TIMESTAMPTZ '1970-01-01 00:00:00+00'").collect<Instant>().at(0), Instant());

  EXPECT_THROW(context.sql("SELECT 300").collect<int8_t>(), DataError);
  EXPECT_TRUE(has(fault(context.sql("SELECT 1.5e0 AS x").as<int64_t>()), "Cast it in SQL"));
  EXPECT_TRUE(has(fault(context.sql("SELECT '1' AS x").as<int64_t>()), "\"x\" is VARCHAR"));
  EXPECT_TRUE(has(fault(context.sql("SELECT [{label: 'a'}] AS tags").as<Tagged>()), "\"tags\""));
  EXPECT_TRUE(has(fault(customers.as<int64_t>()), "takes 1 column, but there are 2: (id BIGINT, name VARCHAR)"));
  EXPECT_TRUE(has(fault(context.sql("SELECT 1 AS id, 2 AS totl").as<Sale>()),
                  "no column \"total\" among (id INTEGER, totl INTEGER). Did you mean \"totl\"?"));
}

TEST_F(TablePrograms, StayTypedThroughATable) {
  const Report report = report_of(context.collection<Sale>({{1, 2}}).as_table().as<Sale>().map(&Sale::id));
  for (const auto& stage : report.stages) EXPECT_EQ(stage.platform, "native");
}

TEST_F(TablePrograms, NameTheStepInErrors) {
  EXPECT_TRUE(fault(context.sql("SELECT nothing")).starts_with("Referenced column"));
  const std::string message = fault(orders.filter(col("totl") > 1).named("big").select("id"));
  EXPECT_TRUE(message.starts_with("in \"big\": Referenced column \"totl\"")) << message;
  EXPECT_TRUE(message.ends_with("\n  (\"totl\" > 1)\n   ^")) << message;
  EXPECT_TRUE(has(fault(context.table("shop.order")), "in table: there is no table \"shop.order\". Did you mean"));
  EXPECT_TRUE(has(fault(orders.apply("fitler")), "there is no operator \"fitler\". Did you mean \"filter\"?"));
  EXPECT_TRUE(has(fault(orders.apply("union")), "in union: it takes 2 or more inputs, not 1."));
  EXPECT_TRUE(has(fault(orders.apply("limit")), "the argument \"count\" is missing"));
  EXPECT_TRUE(has(fault(orders.apply("limit", {{"count", 1}, {"ofset", 1}})), "Did you mean \"offset\"?"));
  EXPECT_TRUE(has(fault(context.apply("join", {orders, orders}, {{"kind", "outer"}})), "must be one of"));
  EXPECT_THROW((void)orders.hint({.selectivity = -1}), UsageError);
  EXPECT_THROW((void)orders.limit(-1), UsageError);
}

TEST_F(TablePrograms, PlanOrRefuseLongChains) {
  Table chain = customers;
  const auto extend = [&](int steps) {
    for (int i = 0; i < steps; ++i) chain = chain.rename("name", "name");
  };
  extend(999);
  EXPECT_EQ(lines(chain).size(), 4U);
  extend(100'000);
  EXPECT_TRUE(has(fault(chain), "a chain of 101000 operators"));
}

TEST(TablesInPostgres, RunWhollyInTheDatabase) {
  const PostgresDatabase database(kShop);
  const Context context(Settings().attach("pg", database.url()).set("prefer", "postgres"));
  const Table spending = context.table("pg.orders")
                             .filter(col("total") > param("min") && col("state").in({"paid", "sent"}))
                             .join(context.table("pg.customers"), col("l", "customer") == col("r", "id"))
                             .group_by("name")
                             .aggregate(count().as("orders"))
                             .select("name", rank().over({}, col("name").desc()).as("place"))
                             .sort("place")
                             .limit(1)
                             .bind({{"min", 100}});
  std::vector<std::pair<std::string, int64_t>> rows;
  Job job = context.job({spending.as<std::pair<std::string, int64_t>>().to_vector(rows)});
  job.run();
  EXPECT_EQ(rows, (decltype(rows){{"Bob", 1}}));
  ASSERT_EQ(job.report().stages.size(), 1U);
  EXPECT_EQ(job.report().stages[0].platform, "postgres");
}

TEST(TablesInPostgres, FeedALambdaOnlyWhatItReads) {
  const PostgresDatabase database(kShop);
  const Context context(Settings().attach("pg", database.url()));
  const auto taxed = context.sql("FROM pg.orders").filter(col("total") > 200).as<Sale>().map([](const Sale& sale) {
    return Sale{sale.id, sale.total * 2};
  });
  std::vector<double> sum;
  Job job = context.job({context.sql("SELECT sum(total) FROM t", {{"t", taxed}}).as<double>().to_vector(sum)});
  job.run();
  EXPECT_EQ(sum, std::vector{1100.0});
  const StageReport scan = job.report().stages.at(0);
  EXPECT_EQ(scan.platform, "postgres");
  EXPECT_EQ(scan.rows, 2);
  for (const char* unused : {"note", "state", "customer"}) EXPECT_FALSE(has(scan.sql, unused));
  EXPECT_EQ(platforms_of(job.report(), "map"), std::set<std::string>{"native"});
}

TEST(TablesInPostgres, RunWhereAHintSays) {
  const PostgresDatabase database(kShop);
  const Context context(Settings().attach("pg", database.url()));
  const Table counts = context.table("pg.orders").group_by("state").aggregate(count());
  for (const std::string platform : {"postgres", "duckdb"}) {
    Job job = context.job({counts.hint({.platforms = {platform}}).to_output({})});
    job.analyze();
    EXPECT_EQ(platforms_of(job.report(), "aggregate"), std::set{platform});
    EXPECT_EQ(job.report().rows, 3);
  }
}

}  // namespace
}  // namespace dalang::test
