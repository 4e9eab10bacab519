#include <cmath>

#include "table_support.h"

namespace dalang::test {
namespace {

using namespace std::chrono_literals;

static_assert(!std::is_constructible_v<bool, Expression>);
static_assert(!std::is_convertible_v<const char*, Expression>);
static_assert(!std::is_convertible_v<char, Operand> && !std::is_convertible_v<int*, Operand>);
static_assert(!std::is_convertible_v<int, SelectItem> && !std::is_convertible_v<SelectItem, Operand>);

class TableExpressions : public TableTest {
 protected:
  void expect_same(const Expression& expression, const std::string& sql) const {
    expect_rows(orders.select("id", expression.as("x")), "SELECT id, " + sql + " AS x FROM orders");
  }
  void expect_constant(const Expression& constant, const std::string& sql) const {
    expect_rows(context.sql("SELECT 1").select(constant.as("x")), "SELECT " + sql + " AS x");
  }
};

TEST_F(TableExpressions, HaveOperators) {
  const Expression id = col("id");
  expect_same((1 + id) * 2 - -id / 4 - -1, "(1 + id) * 2 + id / 4 + 1");
  expect_same(id % 2 == 0 || (!(id >= 3) && "paid" == col("state")), "id % 2 = 0 OR (id < 3 AND state = 'paid')");
  expect_same(id != 2 && id <= 5 && 1.5 < id, "id IN (3, 4, 5)");
  expect_same(col("note").is_null() != col("customer").is_not_null(), "(note IS NULL) <> (customer IS NOT NULL)");
  expect_same(col("note").is_distinct_from("a"), "note IS DISTINCT FROM 'a'");
  expect_same(id.between(2, col("customer") * 2), "id BETWEEN 2 AND customer * 2");
  expect_same(col("state").like("p%") || col("state").ilike("S%"), "state <> 'open'");
  expect_same(id.in({1, col("customer") + 1}), "id IN (1, customer + 1)");
  expect_same(col("state").in(std::vector<std::string>{"open"}), "state = 'open'");
  expect_same(id.in(std::vector<int>()), "false");
  expect_same(id.cast("DECIMAL(5, 1)"), "id::DECIMAL(5,1)");
  expect_same(col("note").try_cast("INT"), "NULL::INT");
  expect_same(when(id < 2, "low").when(id < 4, col("state")).otherwise("high"),
              "CASE WHEN id < 2 THEN 'low' WHEN id < 4 THEN state ELSE 'high' END");
  expect_same(when(id < 2, 1) + 1, "CASE WHEN id < 2 THEN 2 END");
  expect_same(coalesce(col("note"), call("upper", col("state")), "none"), "coalesce(note, upper(state))");
  expect_same(sql_expr("{a: id + 1} -- a struct").field("a") * 2, "(id + 1) * 2");
  expect_same(sql_expr("customer IN (SELECT id FROM customers)"), "customer IN (1, 2, 3)");
}

TEST_F(TableExpressions, HaveWindows) {
  const Expression total = col("total");
  expect_same(row_number().over("state", total.desc()), "row_number() OVER (PARTITION BY state ORDER BY total DESC)");
  expect_same(rank().over({}, "state") + dense_rank().over({}, {"state", "customer"}),
              "rank() OVER (ORDER BY state) + dense_rank() OVER (ORDER BY state, customer)");
  expect_same(total / total.sum().over(), "total / sum(total) OVER ()");
  expect_same(lag(total).over({}, "id"), "lag(total) OVER (ORDER BY id)");
  expect_same(lead(total, 2, 0).over({}, "id"), "lead(total, 2, 0) OVER (ORDER BY id)");
  expect_same(total.sum().over({}, "id", WindowFrame::rows(-1, 1)),
              "sum(total) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING)");
  expect_same(count().filter(total > 100).over({}, "id", WindowFrame::range(0, std::nullopt)),
              "count(*) FILTER (total > 100) OVER (ORDER BY id DESC)");
  expect_rows(orders.filter(row_number().over("state", "total") == 1), "FROM orders WHERE id IN (1, 2, 6)");
  EXPECT_THROW(WindowFrame::rows(1, 0), UsageError);
}

TEST_F(TableExpressions, HaveExactConstants) {
  namespace chrono = std::chrono;
  expect_constant(lit(INT64_MIN), "'-9223372036854775808'::BIGINT");
  expect_constant(lit(UINT64_MAX), "18446744073709551615::UBIGINT");
  expect_constant(lit(INT32_MIN), "'-2147483648'::INTEGER");
  expect_constant(lit(int8_t{-3}), "(-3)::TINYINT");
  expect_constant(lit(0.1) + 0.2, "0.1e0 + 0.2e0");
  expect_constant(lit(0.1F), "0.1::FLOAT");
  expect_constant(1 / lit(-0.0), "'-inf'::DOUBLE");
  expect_constant(lit(std::nan("")), "'nan'::DOUBLE");
  expect_constant(lit(nullptr).is_null(), "true");
  expect_constant(lit(std::optional<std::string>()), "NULL::TEXT");
  expect_constant(lit(std::optional<int64_t>(4)), "4::BIGINT");
  expect_constant(lit(std::vector<std::optional<int16_t>>{1, std::nullopt}), "[1, NULL]::SMALLINT[]");
  expect_constant(lit(std::vector<std::string>()), "[]::TEXT[]");
  expect_constant(lit(2024y / 2 / 29) + 1, "DATE '2024-03-01'");
  expect_constant(lit(chrono::sys_days(-1y / 1 / 2)), "DATE '0002-01-02 (BC)'");
  expect_constant(lit(chrono::sys_days(1969y / 1 / 2) + 1500ms), "TIMESTAMP '1969-01-02 00:00:01.5'");
  expect_constant(lit(chrono::sys_days(2000y / 1 / 2) + 1ns), "TIMESTAMP_NS '2000-01-02 00:00:00.000000001'");
  expect_constant(lit(2024y / 1 / 31) + chrono::months(1) + chrono::days(1) + 90min, "TIMESTAMP '2024-03-01 01:30'");
  EXPECT_THROW((void)lit(2023y / 2 / 29), UsageError);
}

TEST_F(TableExpressions, KeepNamesAndValuesAsText) {
  const std::vector<std::string> texts = {
      "'); DROP TABLE orders; --", "a\" AS b, \"c", "$min ? /* \\", "*", "x.y", "line\nbreak", "é\u00a0🙂", "select"};
  for (const auto& text : texts) {
    const Table named = customers.select("id", lit(text).as(text)).filter(col(text) == text && col(text) == param("p"));
    const Table result = named.join(named, {"id", text}).group_by(text).aggregate({}).sort(text).bind({{"p", text}});
    EXPECT_EQ(result.fields().at(0).name, text);
    EXPECT_EQ(context.sql("FROM t", {{"t", result}}).collect<std::string>(), std::vector{text});
  }
  const std::string zero("a\0'b", 4);
  EXPECT_EQ(customers.limit(1).select(lit(zero)).collect<std::string>(), std::vector{zero});
  EXPECT_THROW((void)col(zero), UsageError);
  EXPECT_THROW((void)lit("\xff"), UsageError);
  EXPECT_THROW((void)param("a OR true"), UsageError);
  EXPECT_TRUE(has(fault(orders.select(call("abs(1), abs", 2))), "does not exist"));
  EXPECT_TRUE(has(fault(context.table("orders WHERE true")), "is not the name of a table"));
}

TEST_F(TableExpressions, StayInTheirPlace) {
  for (const char* text : {"true) UNION (FROM orders", "id, total", "true; SELECT 1", "'open", "true /*", "", "(id"}) {
    EXPECT_THROW((void)sql_expr(text), QueryError) << text;
    EXPECT_THROW((void)col("id").cast(text), QueryError) << text;
    EXPECT_TRUE(has(fault(orders.apply("filter", {{"condition", text}})), "is not one expression")) << text;
  }
  for (const char* text : {"id FROM customers", "id LIMIT 1", "id UNION SELECT 1", "DISTINCT id"}) {
    EXPECT_TRUE(has(fault(orders.apply("select", {{"expressions", std::vector{text}}})), "syntax error")) << text;
    EXPECT_TRUE(has(fault(orders.apply("sort", {{"keys", std::vector{text}}})), "syntax error")) << text;
  }
  expect_rows(orders.apply("select", {{"expressions", std::vector{"id + 1 as n -- next", "*"}}}),
              "SELECT id + 1 AS n, * FROM orders");
}

TEST_F(TableExpressions, TakeParameters) {
  const Table big = orders.filter(col("total") > param("min"));
  expect_rows(big.bind({{"min", 200}}), "FROM orders WHERE total > 200");
  expect_rows(big.bind({{"MIN", 200.5}}).union_all(big).bind({{"min", "290"}}),
              "FROM orders WHERE total > 200 UNION ALL FROM orders WHERE total > 290");
  expect_rows(
      context.sql(
          "SELECT $a AS a, $b AS b, $c AS c, 1 - $d AS d, 2 IN $e AS e, $f AS f",
          {{"a", 0.1}, {"b", true}, {"c", nullptr}, {"d", -1}, {"e", std::vector{1, 2}}, {"f", "007"}, {"unused", 1}}),
      "SELECT 0.1e0 AS a, true AS b, NULL AS c, 2 AS d, true AS e, '007' AS f");
  EXPECT_TRUE(has(fault(big), "in filter: the parameter $min has no value"));
  EXPECT_TRUE(has(message_of<UsageError>([&] { (void)big.bind({{"mim", 1}}); }), "Did you mean \"min\"?"));
  EXPECT_THROW((void)big.bind({{"min", 1}}).bind({{"min", 2}}), UsageError);

  const Table cached = big.cache();
  EXPECT_EQ(lines(cached.bind({{"min", 0}}).count())[1], "6");
  EXPECT_EQ(lines(cached.bind({{"min", 200}}).count())[1], "2");
}

}  // namespace
}  // namespace dalang::test
