// When the optimizer takes an edge that leads from one database to another.
#include <gtest/gtest.h>

#include "fake_platforms.h"
#include "optimizer/replan/checkpoint_choice.h"
#include "sql/lower_plan.h"

namespace dalang::test {
namespace {

/// Fetching from `far` and `near` is slow, and `near` can run the queries of `far`.
class DirectEdges : public testing::Test {
 protected:
  DirectEdges() {
    local.embedded = true;
    local.price = [](const Node&) { return 10; };
    near.price = far.price = [](const Node&) { return 1; };
    near.out_ns = near.in_ns = far.out_ns = far.in_ns = 1e6;
    far.gives_queries = true;
    near.read_directly({"far", "query"}, 1e3);
  }

  NodePtr scan(const std::string& platform, double rows = 1000) {
    auto table = std::make_shared<FakeTable>();
    table->name = "t" + std::to_string(++tables_);
    table->platform = platform;
    table->fields = {{table->name, TypeId::Int32}};
    table->statistics.rows = {rows, rows / 10, rows * 10, 0.5};
    return scan_table(table, columns_);
  }
  static NodePtr join(const NodePtr& left, const NodePtr& right) {
    const ExprPtr equal = make_test("=", {make_ref(left->columns[0]), make_ref(right->columns[0])});
    return make_join(JoinKind::Inner, {equal}, left, right);
  }
  NodePtr reuse(const NodePtr& rows) {
    return make_node(Reuse{{{columns_.copy(rows->columns[0]), make_ref(rows->columns[0])}}}, {rows});
  }
  static NodePtr first(const NodePtr& rows) { return make_node(Limit{1}, {rows}); }

  OptimizedPlan plan(const NodePtr& root) { return place({root, root->columns, columns_}, options); }
  int direct_inputs(const NodePtr& root) {
    int count = 0;
    for (const Stage& stage : plan(root).placed.stages) {
      count += static_cast<int>(std::ranges::count_if(stage.fragment.inputs, &FragmentInput::direct));
    }
    return count;
  }
  Conversion& edge() { return near.direct[0]; }

  FakePlatform local{"local"};
  FakePlatform near{"near"};
  FakePlatform far{"far"};
  OptimizerOptions options{.platforms = {{&local, true}, {&near}, {&far}},
                           .statistics = fake_statistics,
                           .disabled_rules = {"key_shipping", "join_order"}};

 private:
  ColumnFactory columns_;
  int tables_ = 0;
};

TEST_F(DirectEdges, BothStagesLearnTheChannelAndTheReaderPays) {
  const OptimizedPlan found = plan(first(join(scan("near"), scan("far"))));
  const std::vector<Stage>& stages = found.placed.stages;
  ASSERT_EQ(stages.size(), 2U);
  EXPECT_EQ(stages[0].fragment.output, (Channel{"far", "query"}));
  EXPECT_EQ(stages[1].fragment.inputs.at(0).channel, stages[0].fragment.output);
  EXPECT_TRUE(stages[0].held && stages[1].fragment.inputs[0].direct);
  EXPECT_DOUBLE_EQ(stages[0].estimated_ms, 1);
  EXPECT_DOUBLE_EQ(stages[1].work_ms[static_cast<size_t>(Work::Send)], 1);
  EXPECT_DOUBLE_EQ(stages[0].estimated_ms + stages[1].estimated_ms, found.placed.estimated_ms);
  EXPECT_TRUE(choose_checkpoints(found, true).empty());
}

TEST_F(DirectEdges, ADearOneIsTakenOnlyIfItIsPreferred) {
  const NodePtr root = first(join(scan("near"), scan("far")));
  near.direct.clear();
  near.read_directly({"far", "query"}, 1e8);
  EXPECT_EQ(direct_inputs(root), 0);
  edge().preferred = true;
  EXPECT_EQ(direct_inputs(root), 1);
}

TEST_F(DirectEdges, OneOutsideTheSnapshotMustBeTheOnlyRead) {
  const NodePtr twice = first(join(join(scan("near"), scan("far")), scan("far")));
  EXPECT_EQ(direct_inputs(twice), 2);
  edge().must_be_only_read = true;
  EXPECT_EQ(direct_inputs(twice), 0);

  const NodePtr once = first(join(scan("near"), join(scan("far"), scan("far"))));
  EXPECT_EQ(direct_inputs(once), 1);
  options.platforms[2].in_use = true;
  EXPECT_EQ(direct_inputs(once), 0);
}

TEST_F(DirectEdges, AReadUnderAnotherNameIsAnotherRead) {
  FakePlatform alias("alias");
  options.platforms.push_back({.platform = &alias, .identity = "db other"});
  options.platforms[2].identity = "db far";
  edge().must_be_only_read = true;
  const NodePtr root = join(first(join(scan("near"), scan("far"))), scan("alias", 1));
  EXPECT_EQ(direct_inputs(root), 1);
  options.platforms[3].identity = "db far";
  EXPECT_EQ(direct_inputs(root), 0);
}

TEST_F(DirectEdges, AnotherConnectionGetsNoFragmentWithInputs) {
  near.refuses = [](const Node& node) {
    return node.is<Limit>() && node.as<Limit>()->count == 900 ? std::optional<std::string>("no") : std::nullopt;
  };
  const NodePtr fed = make_node(Limit{900}, {make_join(JoinKind::Inner, {}, scan("far"), scan("local", 1))});
  const NodePtr root = first(join(scan("near"), fed));
  EXPECT_EQ(direct_inputs(root), 1);
  edge().needs_no_inputs = true;
  EXPECT_EQ(direct_inputs(root), 0);
  EXPECT_EQ(direct_inputs(first(join(scan("near"), scan("far")))), 1);
}

TEST_F(DirectEdges, ASharedQueryIsNeverRunByEachReader) {
  near.direct.clear();
  near.read_directly({"far", "query", true}, 1e3);
  far.gives_queries = false;
  far.further.push_back({Channel::output_of("far"), edge().from, false, [](const Shipment&) { return Cost{}; }});
  EXPECT_EQ(direct_inputs(first(join(scan("near"), scan("far")))), 1);

  const NodePtr shared = scan("far");
  const PlacedPlan placed = plan(first(join(join(scan("near"), reuse(shared)), reuse(shared)))).placed;
  for (size_t i = 0; i < placed.stages.size(); ++i) {
    EXPECT_TRUE(!placed.runs_in_reader(i) || placed.readers_of(i).size() == 1);
  }
}

TEST_F(DirectEdges, AResultGoesStraightToTheDatabaseThatStoresIt) {
  const NodePtr root = scan("far");
  EXPECT_EQ(plan(root).placed.stages.size(), 1U);
  options.target_platform = "near";
  const PlacedPlan placed = plan(root).placed;
  ASSERT_EQ(placed.stages.size(), 2U);
  EXPECT_EQ(placed.stages[placed.results[0].stage].platform, &near);
  EXPECT_TRUE(placed.stages[1].fragment.root->is<Input>() && placed.stages[1].fragment.inputs[0].direct);

  edge().must_be_only_read = true;
  options.platforms[2].in_use = true;
  EXPECT_EQ(plan(root).placed.stages.size(), 1U);
}

}  // namespace
}  // namespace dalang::test
