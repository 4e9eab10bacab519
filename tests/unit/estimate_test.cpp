// What each kind of statistics adds to an estimate, on made-up tables.
#include <gtest/gtest.h>

#include "dalang/platform/sampling.h"
#include "fake_platforms.h"
#include "optimizer/estimate/estimator.h"
#include "sql/lower_plan.h"

namespace dalang::test {
namespace {

constexpr double kRows = 1e6;

ExprPtr number(int value) { return make_literal(Int128{value}, TypeId::Int64); }
ExprPtr text(const char* value) { return make_literal(std::string(value), TypeId::Text); }

class Estimate : public testing::Test {
 protected:
  Estimate() { options.statistics = fake_statistics; }

  /// Of a table with one column.
  NodePtr scan(const Type& type, ColumnStatistics column, double rows = kRows, bool is_key = false) {
    auto table = std::make_shared<FakeTable>();
    table->platform = "server";
    table->fields = {{"x", type}};
    if (is_key) table->indexes = {{{0}, true}};
    table->statistics = {.rows = Cardinality::exact(rows), .columns = {std::move(column)}};
    return scan_table(table, columns_);
  }

  static NodePtr where(const NodePtr& node, const char* function, const ExprPtr& operand) {
    Scan scan = *node->as<Scan>();
    scan.filters.push_back(make_test(function, {make_ref(scan.columns[0]), operand}));
    return make_node(std::move(scan));
  }

  static NodePtr join(const NodePtr& left, const NodePtr& right) {
    const ExprPtr equal = make_test("=", {make_ref(left->columns[0]), make_ref(right->columns[0])});
    return make_join(JoinKind::Inner, {equal}, left, right);
  }

  /// As a part of `plan`, if that is given.
  Cardinality rows(const NodePtr& node, const NodePtr& plan = nullptr) const {
    return Estimator(plan ? plan : node, options).rows(node);
  }

  void answer_probes(std::optional<Cardinality> answer) {
    options.probe = [this, answer](const std::vector<FilterProbe>& probes) {
      probed += probes.size();
      return std::vector(probes.size(), answer);
    };
  }

  OptimizerOptions options;
  size_t probed = 0;

 private:
  ColumnFactory columns_;
};

TEST_F(Estimate, HistogramPlacesARange) {
  ColumnStatistics column{.distinct = 1000, .min = 0, .max = 1000};
  EXPECT_NEAR(rows(where(scan(TypeId::Int64, column), "<", number(30))).expected, 0.03 * kRows, 0.01 * kRows);
  column.histogram = {Int128{0}, Int128{10}, Int128{20}, Int128{30}, Int128{1000}};
  const NodePtr table = scan(TypeId::Int64, column);
  EXPECT_NEAR(rows(where(table, "<", number(30))).expected, 0.75 * kRows, 0.01 * kRows);
  EXPECT_NEAR(rows(where(where(table, ">=", number(10)), "<", number(20))).expected, 0.25 * kRows, 0.01 * kRows);
}

TEST_F(Estimate, RangeBeyondTheStatisticsIsNotEmpty) {
  const Cardinality beyond = rows(where(scan(TypeId::Int64, {.min = 0, .max = 1000}), ">", number(2000)));
  EXPECT_GT(beyond.expected, 1);
  EXPECT_LT(beyond.expected, 0.001 * kRows);
}

TEST_F(Estimate, CommonValuesTakeTheirShareFromTheOthers) {
  ColumnStatistics column{.distinct = 101};
  EXPECT_NEAR(rows(where(scan(TypeId::Text, column), "=", text("open"))).expected, kRows / 101, 1);
  column.common = {{std::string("open"), 0.9}};
  const NodePtr table = scan(TypeId::Text, column);
  EXPECT_NEAR(rows(where(table, "=", text("open"))).expected, 0.9 * kRows, 1);
  EXPECT_NEAR(rows(where(table, "=", text("lost"))).expected, 0.001 * kRows, 1);
  EXPECT_NEAR(rows(where(table, "like", text("%pe%"))).expected, 0.9 * kRows, 0.1 * kRows);
}

TEST_F(Estimate, NullsPassNeitherAComparisonNorItsNegation) {
  const NodePtr table = scan(TypeId::Int64, {.distinct = 10, .null_fraction = 0.5});
  EXPECT_NEAR(rows(where(table, "=", number(1))).expected, 0.05 * kRows, 1);
  EXPECT_NEAR(rows(where(table, "<>", number(1))).expected, 0.45 * kRows, 1);
}

TEST_F(Estimate, CommonValuesOfBothSidesMultiplyInAJoin) {
  ColumnStatistics column{.distinct = 1000};
  EXPECT_NEAR(rows(join(scan(TypeId::Int64, column), scan(TypeId::Int64, column))).expected, 1e9, 1e7);
  column.common = {{Int128{0}, 0.5}};
  EXPECT_NEAR(rows(join(scan(TypeId::Int64, column), scan(TypeId::Int64, column))).expected, 2.5e11, 1e10);
}

TEST_F(Estimate, JoinWithAKeyAddsNoRowsInEitherOrder) {
  const NodePtr facts = scan(TypeId::Int64, {});
  const NodePtr keys = scan(TypeId::Int64, {}, 1000, /*is_key=*/true);
  for (const NodePtr& joined : {join(facts, keys), join(keys, facts)}) {
    EXPECT_NEAR(rows(joined).expected, kRows, 1);
    EXPECT_LE(rows(joined).high, kRows);
  }
}

TEST_F(Estimate, SampleWithoutRepeatsIsNeitherAKeyNorACategory) {
  ColumnSample sample;
  for (int i = 0; i < 200; ++i) sample.values.emplace_back(std::to_string(i));
  const NodePtr facts = scan(TypeId::Text, describe_sample(sample, TypeId::Text, 200, kRows));
  EXPECT_LT(rows(where(facts, "=", text("7"))).expected, 100);
  EXPECT_NEAR(rows(join(facts, scan(TypeId::Text, {}, 50'000, /*is_key=*/true))).expected, kRows, 1);
  EXPECT_LT(rows(join(facts, scan(TypeId::Text, {}, 300, /*is_key=*/true))).expected, 0.01 * kRows);
}

TEST_F(Estimate, ProbeSettlesAVagueFilter) {
  const NodePtr filtered = where(scan(TypeId::Text, {}), "like", text("%x%"));
  const NodePtr plan = join(filtered, scan(TypeId::Text, {}));
  const Cardinality guess = rows(filtered, plan);
  answer_probes(std::nullopt);
  EXPECT_EQ(rows(filtered, plan).expected, guess.expected);
  answer_probes(scaled_up(700, 1000, kRows));
  const Cardinality sampled = rows(filtered, plan);
  EXPECT_NEAR(sampled.expected, 0.7 * kRows, 0.03 * kRows);
  EXPECT_LT(sampled.high / sampled.low, 1.2);
  answer_probes(scaled_up(0, 1000, kRows));
  EXPECT_GE(rows(filtered, plan).expected, 1);
  EXPECT_LT(rows(filtered, plan).high, 0.01 * kRows);
}

TEST_F(Estimate, NoProbeWhereItWouldNotPay) {
  answer_probes(std::nullopt);
  const NodePtr vague = where(scan(TypeId::Text, {}), "like", text("%x%"));
  rows(vague);
  EXPECT_EQ(probed, 0U) << "no choice depends on it";
  rows(join(where(scan(TypeId::Text, {}, 1000), "like", text("%x%")), scan(TypeId::Text, {}, 1000)));
  EXPECT_EQ(probed, 0U) << "the plan is too cheap";
  rows(join(where(scan(TypeId::Text, {.distinct = 10}), "=", text("x")), scan(TypeId::Text, {})));
  EXPECT_EQ(probed, 0U) << "the statistics tell";
  rows(join(vague, scan(TypeId::Text, {})));
  EXPECT_EQ(probed, 1U);
}

}  // namespace
}  // namespace dalang::test
