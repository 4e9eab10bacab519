// Each of Table's operators, against the same query in SQL.
#include "table_support.h"

namespace dalang::test {
namespace {

using TableOperators = TableTest;

TEST_F(TableOperators, ShapeColumns) {
  expect_rows(orders.select("id", (col("total") * 2).as("twice")), "SELECT id, total * 2 AS twice FROM orders");
  expect_rows(orders.select({"state", "ID"}), "SELECT state, id FROM orders");
  expect_rows(orders.select(std::vector<std::string>{"note"}), "SELECT note FROM orders");
  expect_rows(orders.with_columns((col("total") + 1).as("total"), lit(true).as("seen")),
              "SELECT * REPLACE (total + 1 AS total), true AS seen FROM orders");
  expect_rows(orders.drop("note", "State"), "SELECT id, customer, total FROM orders");
  expect_rows(customers.rename({{"id", "name"}, {"name", "id"}}), "SELECT id AS name, name AS id FROM customers");
  expect_rows(customers.rename("name", "who").select("who"), "SELECT name AS who FROM customers");
  expect_rows(customers.with_names({"a", "b"}), "FROM customers AS c(a, b)");
  expect_rows(customers.select("id", col("id").as("again")).filter(col("again") > 1).distinct(),
              "SELECT id, id AS again FROM customers WHERE id > 1");
}

TEST_F(TableOperators, Aggregate) {
  expect_rows(orders.group_by("customer", (col("total") > 100).as("big"))
                  .aggregate(col("total").sum().as("spent"), count().as("n")),
              "SELECT customer, total > 100 AS big, sum(total) AS spent, count(*) AS n FROM orders GROUP BY ALL");
  expect_rows(orders.aggregate(col("total").mean(), col("note").count(), col("state").count_distinct(), col("id").min(),
                               col("id").max(), col("total").median(), col("id").sum().filter(col("total") > 100)),
              "SELECT avg(total), count(note), count(DISTINCT state), min(id), max(id), median(total), "
              "sum(id) FILTER (total > 100) FROM orders");
  expect_rows(orders.group_by((col("id") % 2).as("id")).aggregate(count()),
              "SELECT id % 2 AS id, count(*) FROM orders GROUP BY 1");
  expect_rows(orders.group_by("state").aggregate({}), "SELECT DISTINCT state FROM orders");
  expect_rows(orders.select("state").distinct(), "SELECT DISTINCT state FROM orders");
  expect_rows(orders.filter(lit(false)).count(), "SELECT 0::BIGINT AS value");
  EXPECT_TRUE(has(fault(orders.aggregate("id")), "GROUP BY"));
}

TEST_F(TableOperators, Join) {
  const Expression match = col("l", "customer") == col("r", "id");
  const auto query = [](const std::string& kind) {
    return "SELECT o.*, c.id AS id_right, name FROM orders o " + kind + " JOIN customers c ON customer = c.id";
  };
  expect_rows(orders.join(customers, match), query(""));
  expect_rows(orders.left_join(customers, match), query("LEFT"));
  expect_rows(orders.right_join(customers, match), query("RIGHT"));
  expect_rows(orders.full_join(customers, match), query("FULL"));
  expect_rows(orders.semi_join(customers, match), "FROM orders WHERE customer IN (1, 2)");
  expect_rows(orders.anti_join(customers, match), "FROM orders WHERE id > 4");
  expect_rows(orders.full_join(customers, "id"), "FROM orders FULL JOIN customers USING (id)");
  expect_rows(customers.join(customers, {"id", "name"}), "FROM customers");
  expect_rows(customers.cross_join(customers).cross_join(customers.select("id")),
              "FROM customers, customers b(id_right, name_right), (SELECT id AS id_right_right FROM customers)");
}

TEST_F(TableOperators, CombineSets) {
  const Table buyers = orders.select("customer");
  const Table ids = customers.select("id");
  const auto query = [](const std::string& op, const std::string& type) {
    return "SELECT customer FROM orders " + op + " SELECT id::" + type + " FROM customers";
  };
  for (const std::string type : {"BIGINT", "DOUBLE"}) {
    const Table other = ids.select(col("id").cast(type));
    expect_rows(buyers.union_all(other), query("UNION ALL", type));
    expect_rows(buyers.intersect(other), query("INTERSECT", type));
    expect_rows(buyers.difference(other), query("EXCEPT", type));
    expect_rows(buyers.intersect_all(other), query("INTERSECT ALL", type));
    expect_rows(buyers.difference_all(other), query("EXCEPT ALL", type));
  }
  EXPECT_TRUE(has(fault(ids.union_all(customers)), "in union: its inputs must have equally many columns"));
}

TEST_F(TableOperators, KeepASortInForce) {
  expect_ordered_rows(orders.sort(col("note").desc().nulls_first(), "id"),
                      "FROM orders ORDER BY note DESC NULLS FIRST, id");
  const Table sorted_orders = orders.sort(col("total").desc());
  expect_ordered_rows(sorted_orders.select("id", "state").filter(col("state") != "sent").drop("state").limit(3, 1),
                      "SELECT id FROM orders WHERE state <> 'sent' ORDER BY total DESC LIMIT 3 OFFSET 1");
  EXPECT_EQ(lines(sorted_orders.select("id").zip_with_id("place").limit(2)), (Lines{"place,id", "0,5", "1,3"}));
  EXPECT_TRUE(has(fault(orders.sort(lit(2), "id")), "is a constant"));
}

TEST_F(TableOperators, KeepTheOrderOfASharedSort) {
  const Table down = context.sql("SELECT range AS n FROM range(300000)").sort(col("n").desc());
  std::vector<int64_t> even;
  std::vector<int64_t> first;
  context
      .job({down.filter(col("n") % 2 == 0).as<int64_t>().to_vector(even), down.limit(2).as<int64_t>().to_vector(first)})
      .run();
  EXPECT_EQ(even.size(), 150000U);
  EXPECT_TRUE(std::ranges::is_sorted(even, std::greater{}));
  EXPECT_EQ(first, (std::vector<int64_t>{299999, 299998}));
}

TEST_F(TableOperators, Sample) {
  const Table numbers = context.sql("SELECT range AS n FROM range(10000)").sort("n");
  const auto drawn = [&](const dalang::Sample& method, uint64_t seed) {
    return numbers.sample(method, seed).collect<int64_t>();
  };
  const auto half = drawn(Sample::bernoulli(0.5), 1);
  EXPECT_NEAR(static_cast<double>(half.size()), 5000, 200);
  EXPECT_TRUE(std::ranges::is_sorted(half));
  EXPECT_EQ(half, drawn(Sample::bernoulli(0.5), 1));
  std::vector<int64_t> both;
  std::ranges::set_intersection(half, drawn(Sample::bernoulli(0.5), 2), std::back_inserter(both));
  EXPECT_NEAR(static_cast<double>(both.size()), 2500, 200);
  EXPECT_EQ(drawn(Sample::bernoulli(1), 1).size(), 10000U);
  EXPECT_EQ(drawn(Sample::bernoulli(0), 1).size(), 0U);
  EXPECT_EQ(drawn(Sample::fixed(7), UINT64_MAX).size(), 7U);
  EXPECT_EQ(drawn(Sample::reservoir(20000), 1).size(), 10000U);

  const Table gathered = numbers.limit(0).repeat(
      4, [&](const Table& so_far) { return so_far.union_all(numbers.sample(Sample::fixed(3), 5)); });
  EXPECT_EQ(gathered.distinct().collect<int64_t>().size(), 12U);
}

TEST_F(TableOperators, ReadFiles) {
  const std::string all = "FROM customers";
  for (const char* name : {"c[1].csv", "c.parquet", "c.arrow"}) customers.write(folder / name);
  expect_rows(context.read_csv(folder / "c[1].csv"), all);
  expect_rows(context.read_csv(folder / "c[1].csv", {{"header", true}}), all);
  expect_rows(context.read_parquet(folder / "c.parquet"), all);
  expect_rows(context.read_arrow(folder / "c.arrow"), all);
  EXPECT_TRUE(has(fault(context.read_parquet(folder / "c.arrow")), "another format"));

  std::filesystem::create_directory(folder / "it's");
  folder.write("it's/a.txt", "1;x\n");
  folder.write("it's/b.txt", "2;y\n");
  folder.write("it's/_SUCCESS", "done\n");
  const Arguments options = {{"delim", ";"}, {"header", false}, {"names", std::vector{"n", "s"}}};
  EXPECT_EQ(lines(context.read_csv(folder / "it's", options).sort("n")), (Lines{"n,s", "1,x", "2,y"}));
  EXPECT_TRUE(has(fault(context.read_csv(folder / "it's", {{"delimm", ";"}})), "delimm"));
  EXPECT_EQ(lines(context.apply("read_text", {}, {{"path", (folder / "it's/a.txt").string()}})),
            (Lines{"value", "1;x"}));
}

TEST_F(TableOperators, SpellOutValues) {
  using List = Argument::List;
  const auto values = [&](const std::vector<std::string>& types, const std::vector<List>& rows) {
    std::vector<std::string> names;
    while (names.size() < types.size()) names.push_back("c" + std::to_string(names.size()));
    return context.apply("values", {}, {{"names", names}, {"types", types}, {"rows", rows}});
  };
  expect_rows(
      values({"int", "DECIMAL(4,2)", "DATE", "TIMESTAMP", "DOUBLE", "STRUCT(a TEXT, b BIGINT[])", "MAP(TEXT, INT)"},
             {{1, 19.99, "2024-02-29", "2024-01-01 10:00", "NaN", List{"x", List{1, nullptr}},
               std::vector<List>{{"k", 1}}},
              {nullptr, "0.5", nullptr, nullptr, 2, List{nullptr, List{}}, List{}}}),
      "FROM (VALUES (1, 19.99, DATE '2024-02-29', TIMESTAMP '2024-01-01 10:00', 'NaN'::DOUBLE, "
      "{a: 'x', b: [1::BIGINT, NULL]}, MAP {'k': 1}), (NULL, 0.5, NULL, NULL, 2, {a: NULL, b: []}, MAP {})) "
      "AS v(c0, c1, c2, c3, c4, c5, c6)");
  expect_rows(values({"BIGINT"}, {}), "SELECT 1::BIGINT AS c0 WHERE false");
  EXPECT_TRUE(
      has(fault(values({"INTEGER"}, {{1}, {1.5}})), "row 2, column \"c0\": 1.5 is not a value of type INTEGER"));
  EXPECT_TRUE(has(fault(values({"TINYINT"}, {{300}})), "300 is not a value of type TINYINT"));
  EXPECT_TRUE(has(fault(values({"INTEGER"}, {{1, 2}})), "row 1 must be a list"));
  EXPECT_TRUE(has(fault(values({"INTGER"}, {})), "`INTGER` is not a type"));
}

TEST_F(TableOperators, PairRows) {
  expect_rows(context.apply("cartesian", {customers, orders.select("id")}, {{"packed", std::vector{true, false}}}),
              "SELECT c AS first, o.id AS second FROM customers c, orders o");
  expect_rows(customers.sort("id").apply("zip_with_id", {{"packed", true}}),
              "SELECT id - 1 AS first, c AS second FROM customers c");
  expect_rows(customers.apply("cast", {{"names", std::vector{"id"}}, {"types", std::vector{"SMALLINT"}}}),
              "SELECT id::SMALLINT AS id FROM customers");
}

TEST_F(TableOperators, Loop) {
  const Table one = context.sql("SELECT 1 AS n");
  const auto twice = [](const Table& state) { return state.select(col("n") * 2); };
  EXPECT_EQ(lines(one.repeat(10, twice)), (Lines{"n", "1024"}));
  EXPECT_EQ(lines(one.repeat(0, twice)), (Lines{"n", "1"}));
  EXPECT_EQ(lines(one.repeat(2, [&](const Table& state) { return state.repeat(3, twice); })), (Lines{"n", "64"}));
  const auto add = [](const Table& state, const Table& i) {
    return state.cross_join(i).select(col("n") + col("value"));
  };
  EXPECT_EQ(lines(one.repeat(5, add)), (Lines{"n", "11"}));

  const auto named_twice = [](const Table& state) { return state.select((col("n") * 2).as("n")); };
  const auto small = [](const Table& state) { return state.filter(col("n") < 100).select(lit("go on")); };
  EXPECT_EQ(lines(one.do_while(named_twice, small)), (Lines{"n", "128"}));
  EXPECT_EQ(lines(one.do_while(named_twice, small, 3)), (Lines{"n", "8"}));
  EXPECT_EQ(lines(one.do_while(named_twice, [](const Table& state) { return state.limit(0); })), (Lines{"n", "2"}));

  const Table loop = one.repeat(2, [&](const Table& state) { return twice(state).cache(); });
  EXPECT_EQ(lines(loop.union_all(loop.named("copy"))), (Lines{"n", "4", "4"}));
}

TEST_F(TableOperators, RefuseWrongLoops) {
  const Table one = context.sql("SELECT 1 AS n");
  EXPECT_TRUE(has(fault(one.repeat(2, [](const Table& state) { return state.select(col("n") / 2); })),
                  "is DOUBLE, but the loop's variable (n INTEGER) needs INTEGER"));
  EXPECT_TRUE(has(fault(one.repeat(2, [](const Table& state) { return state.select("n", "n"); })), "takes 1 column"));
  std::optional<Table> escaped;
  const Table loop = one.repeat(2, [&](const Table& state) { return escaped.emplace(state.distinct()); });
  EXPECT_TRUE(has(fault(loop.union_all(*escaped)), "outside the body of that loop"));
  EXPECT_TRUE(has(fault(loop.hint({.platforms = {"duckdb"}})), "takes no hints but a name"));
  EXPECT_THROW((void)one.repeat(-1, [](const Table& state) { return state; }), UsageError);
}

}  // namespace
}  // namespace dalang::test
