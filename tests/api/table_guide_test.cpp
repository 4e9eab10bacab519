// The examples of docs/tables.md, written as a user would.
#include "table_support.h"

using dalang::col;
using dalang::Table;

namespace {

using dalang::test::Lines;
using TableGuide = dalang::test::TableTest;

struct Order {
  int64_t id;
  double total;
};

TEST_F(TableGuide, BestCustomers) {
  const Table best = context.table("shop.orders")
                         .filter(col("total") > 100 && col("state").in({"paid", "sent"}))
                         .join(context.table("shop.customers"), col("l", "customer") == col("r", "id"))
                         .group_by("name")
                         .aggregate(col("total").sum().as("spent"), dalang::count().as("orders"))
                         .sort(col("spent").desc())
                         .limit(10);
  best.write(folder / "best.parquet");
  EXPECT_EQ(lines(best), (Lines{"name,spent,orders", "Bob,250.0,1", "Ann,150.0,1"}));
}

TEST_F(TableGuide, Windows) {
  const Table latest = orders.filter(dalang::row_number().over("customer", col("id").desc()) == 1);
  const Table smooth =
      orders.with_columns(col("total").mean().over({}, "id", dalang::WindowFrame::rows(-2, 0)).as("m"));
  EXPECT_EQ(lines(latest.select("id").sort("id")), (Lines{"id", "2", "4", "5", "6"}));
  EXPECT_EQ(lines(smooth.sort("id").select("m").limit(3)), (Lines{"m", "50.0", "100.0", "150.0"}));
}

TEST_F(TableGuide, SqlAndLambdas) {
  const Table big = orders.filter(col("total") > dalang::param("min")).bind({{"min", 100}});
  const auto taxed = big.as<Order>().map([](const Order& o) { return Order{o.id, o.total * 1.5}; });
  const Table top = context.sql("SELECT id FROM taxed WHERE total > $least", {{"taxed", taxed}, {"least", 400}});
  EXPECT_EQ(lines(top), (Lines{"id", "5"}));
}

TEST_F(TableGuide, Reachability) {
  const Table edges = context.sql("FROM (VALUES (1, 2), (2, 3), (3, 1), (4, 5)) AS e(node, target)");
  const auto follow = [&](const Table& nodes) {
    return nodes.union_all(nodes.join(edges, "node").select("target")).distinct();
  };
  const auto added = [](const Table& nodes, const Table& previous) { return nodes.difference(previous); };
  const Table reached = context.sql("SELECT 1 AS node").do_while(follow, added);
  EXPECT_EQ(lines(reached.sort("node")), (Lines{"node", "1", "2", "3"}));
}

}  // namespace
