// The pruned search against brute force, on small random plans with random costs.
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "fake_platforms.h"
#include "optimizer/place/conversion_graph.h"
#include "optimizer/place/enumerator.h"
#include "optimizer/place/join_order.h"
#include "sql/lower_plan.h"

namespace dalang::test {
namespace {

ConversionGraph::Prices prices_of(const std::vector<Conversion>& conversions, Shipment shipment) {
  return [&conversions, shipment](size_t i) {
    const double ms = conversions[i].rates.milliseconds(conversions[i].cost(shipment).value());
    return Price{0, ms, ms};
  };
}

constexpr size_t kPlatforms = 3;

/// Three platforms whose every cost is random, and random plans over their tables.
class World {
 public:
  /// With a `cluster`, the last platform keeps its rows and has no tables, and it and the second talk directly.
  explicit World(uint64_t seed, bool cluster = false) : random_(seed), holders_(cluster ? kPlatforms - 1 : kPlatforms) {
    for (size_t p = 0; p < kPlatforms; ++p) {
      FakePlatform& platform = platforms_.emplace_back("p" + std::to_string(p));
      platform.embedded = p == 0;
      platform.startup_ms = static_cast<double>(below(150));
      platform.in_ns = static_cast<double>(below(300'000));
      platform.out_ns = static_cast<double>(below(300'000));
      // A price depends only on what the operator is, so that both searches see the same one.
      const auto draw = [seed, p](const Node& node) {
        std::string what = operator_name(node.op) + operator_detail(node.op);
        for (const auto& input : node.inputs) what += "|" + std::to_string(post_order(input).size());
        return std::mt19937_64(std::hash<std::string>{}(what) + seed * kPlatforms + p)();
      };
      platform.price = [draw](const Node& node) { return static_cast<double>(draw(node) % 100); };
      platform.refuses = [draw, p](const Node& node) {
        return p > 0 && !node.is<Scan>() && draw(node) % 7 == 0 ? std::optional<std::string>("no") : std::nullopt;
      };
      options.platforms.push_back({&platform, p == 0});
    }
    if (cluster) add_cluster(platforms_[1], platforms_[2]);
    for (FakePlatform& platform : platforms_) {
      std::ranges::move(platform.conversions(), std::back_inserter(conversions_));
      std::ranges::copy(platform.direct, std::back_inserter(conversions_));
    }
    std::ranges::move(ConversionGraph::local_conversions(), std::back_inserter(conversions_));
  }

  uint64_t below(uint64_t bound) { return random_() % bound; }

  const ColumnFactory& columns() const { return columns_; }

  NodePtr scan() {
    auto table = std::make_shared<FakeTable>();
    table->name = "t" + std::to_string(++tables_);
    table->platform = platforms_[below(holders_)].name();
    table->fields = {{table->name + "a", TypeId::Int32}, {table->name + "b", TypeId::Int32}};
    table->statistics.rows = Cardinality::exact(static_cast<double>(10 + below(300)));
    return scan_table(table, columns_);
  }

  NodePtr join(const NodePtr& left, const NodePtr& right) {
    const auto any_column = [&](const NodePtr& node) { return make_ref(node->columns[below(node->columns.size())]); };
    return make_join(JoinKind::Inner, {make_test("=", {any_column(left), any_column(right)})}, left, right);
  }

  /// A plan of about `size` nodes, whose leaves may read `shared`.
  NodePtr plan(int size, const NodePtr& shared) {
    if (size <= 1) {
      if (!shared || below(3) == 0) return scan();
      return make_node(Reuse{{{columns_.copy(shared->columns[0]), make_ref(shared->columns[0])}}}, {shared});
    }
    if (size == 2 || below(4) == 0)
      return make_node(Limit{static_cast<int64_t>(1 + below(100))}, {plan(size - 1, shared)});
    const int left = 1 + static_cast<int>(below(size - 2));
    return join(plan(left, shared), plan(size - 1 - left, shared));
  }

  double searched(const NodePtr& root, Memo& memo, Estimator& estimator) {
    Budget budget(100'000);
    const double ms = Enumerator(memo, root, estimator, options.platforms, budget, options).cheapest().price.ms;
    EXPECT_TRUE(budget.exact());
    return ms;
  }

  /// Tries every assignment of nodes to platforms.
  double brute_force(const NodePtr& root, Estimator& estimator) {
    const Nodes nodes = post_order(root);
    const ConversionGraph graph(conversions_);
    std::vector<std::array<double, kPlatforms>> prices(nodes.size());
    for (size_t n = 0; n < nodes.size(); ++n) {
      for (size_t p = 0; p < kPlatforms; ++p) {
        const auto* scan = nodes[n]->as<Scan>();
        const bool able =
            !platforms_[p].refusal(*nodes[n]) && (scan == nullptr || scan->table->platform == platforms_[p].name());
        prices[n][p] = able ? platforms_[p].price(*nodes[n]) : INFINITY;
      }
    }
    std::map<const Node*, size_t> on;
    const auto moving = [&](const NodePtr& node) {
      std::vector<Receiver> to;
      if (node == root) to.push_back({Channel::stream()});
      for (const auto& reader : nodes) {
        const Channel channel = Channel::input_of(platforms_[on[reader.get()]].name());
        const bool moves =
            std::ranges::count(reader->inputs, node) > 0 && (reader->is<Reuse>() || on[reader.get()] != on[node.get()]);
        if (moves && std::ranges::count(to, channel, &Receiver::channel) == 0)
          to.push_back({channel, reader->is<Reuse>()});
      }
      const double rows = estimator.rows(node).expected;
      const Shipment shipment{node->columns, rows, rows * estimator.row_bytes(node)};
      const Channel from = Channel::output_of(platforms_[on[node.get()]].name());
      return to.empty() ? 0 : graph.minimum_tree(from, to, prices_of(conversions_, shipment), false)->price.ms;
    };
    const std::function<double(size_t)> assign = [&](size_t next) {
      double ms = next == nodes.size() ? 0 : INFINITY;
      for (size_t p = 0; p < kPlatforms; ++p) {
        if (next == nodes.size()) {
          ms += std::ranges::any_of(on, [&](const auto& entry) { return entry.second == p; }) ? platforms_[p].startup_ms
                                                                                              : 0;
        } else if (std::isfinite(prices[next][p])) {
          on[nodes[next].get()] = p;
          ms = std::min(ms, prices[next][p] + assign(next + 1));
        }
      }
      for (size_t n = 0; n < nodes.size() && next == nodes.size(); ++n) ms += moving(nodes[n]);
      return ms;
    };
    return assign(0);
  }

  OptimizerOptions options{.statistics = fake_statistics};

 private:
  void add_cluster(FakePlatform& database, FakePlatform& cluster) {
    options.platforms.back().cluster = true;
    cluster.startup_ms = static_cast<double>(below(500));
    cluster.keeps_ns = static_cast<double>(below(50'000));
    cluster.price = [price = cluster.price](const Node& node) { return price(node) / 10; };
    database.gives_queries = true;
    database.read_directly({cluster.name(), "kept", true}, static_cast<double>(below(100'000)));
    cluster.read_directly({database.name(), "query"}, static_cast<double>(below(100'000)));
  }

  std::mt19937_64 random_;
  size_t holders_;
  std::deque<FakePlatform> platforms_;
  std::vector<Conversion> conversions_;
  ColumnFactory columns_;
  int tables_ = 0;
};

/// Every tree that the memo holds for a node.
Nodes all_trees(const NodePtr& node, const Memo& memo, Estimator& estimator) {
  Nodes trees;
  for (const auto& alternative : memo.group_of(node).alternatives) {
    if (alternative->inputs.empty()) return {alternative};
    for (const auto& left : all_trees(alternative->inputs[0], memo, estimator)) {
      for (const auto& right : all_trees(alternative->inputs[1], memo, estimator)) {
        trees.push_back(make_node(alternative->op, {left, right}, alternative->columns));
        estimator.assign(trees.back(), estimator.shared_profile(node));
      }
    }
  }
  return trees;
}

TEST(Enumeration, PlacementEqualsBruteForce) {
  for (uint64_t seed = 1; seed <= 120; ++seed) {
    World world(seed);
    const NodePtr root = seed % 2 == 0 ? world.plan(8, nullptr) : world.plan(5, world.plan(2, nullptr));
    Estimator estimator(root, world.options);
    Memo memo(estimator);
    memo.add(root);
    EXPECT_NEAR(world.searched(root, memo, estimator), world.brute_force(root, estimator), 1e-6) << "seed " << seed;
  }
}

TEST(Enumeration, PlacementWithKeptRowsAndDirectEdgesEqualsBruteForce) {
  for (uint64_t seed = 1; seed <= 60; ++seed) {
    World world(seed, true);
    const NodePtr root = seed % 2 == 0 ? world.plan(7, nullptr) : world.plan(5, world.plan(2, nullptr));
    Estimator estimator(root, world.options);
    Memo memo(estimator);
    memo.add(root);
    EXPECT_NEAR(world.searched(root, memo, estimator), world.brute_force(root, estimator), 1e-6) << "seed " << seed;
  }
}

TEST(Enumeration, LeavingClustersOutAtFirstLosesNothing) {
  std::map<bool, int> outcomes;
  for (uint64_t seed = 1; seed <= 100; ++seed) {
    World world(seed, true);
    const NodePtr root = world.plan(2 + static_cast<int>(seed % 7), nullptr);
    const Plan plan{root, root->columns, world.columns()};
    world.options.disabled_rules = {"key_shipping"};
    const PlacedPlan staged = place(plan, world.options).placed;
    // An embedded platform is in every search.
    world.options.platforms.back() = {world.options.platforms.back().platform, true};
    EXPECT_NEAR(staged.estimated_ms, place(plan, world.options).placed.estimated_ms, 1e-6) << "seed " << seed;
    ++outcomes[std::ranges::any_of(staged.stages, &Stage::on_cluster)];
  }
  EXPECT_GE(std::min(outcomes[false], outcomes[true]), 5);
}

TEST(Enumeration, JoinOrderWithPlacementEqualsBruteForce) {
  for (uint64_t seed = 1; seed <= 40; ++seed) {
    World world(seed);
    NodePtr written = world.scan();
    for (int i = 0; i < 3; ++i) written = world.join(written, world.scan());
    Estimator estimator(written, world.options);
    Memo memo(estimator);
    Budget budget(1000);
    const NodePtr root = add_with_join_orders(written, memo, estimator, budget);
    const Nodes trees = all_trees(root, memo, estimator);
    // Four tables have 5 orders in a chain, 6 in a star, and 15 when all share one key.
    EXPECT_GE(trees.size(), 5U);
    double best = INFINITY;
    for (const auto& tree : trees) best = std::min(best, world.brute_force(tree, estimator));
    EXPECT_NEAR(world.searched(root, memo, estimator), best, 1e-6) << "seed " << seed;
  }
}

TEST(Mappings, ApplyToEachOthersResults) {
  World world(1);
  const NodePtr root = make_node(Limit{8}, {make_node(Limit{4}, {world.scan()})});
  const auto count = [](const NodePtr& node) { return *node->as<Limit>()->count; };
  const Mapping two_to_one{
      "merge", Pattern::of<Limit>({Pattern::of<Limit>()}), [&](const NodePtr& match, MappingContext&) {
        return Nodes{make_node(Limit{std::min(count(match), count(match->inputs[0]))}, match->inputs[0]->inputs)};
      }};
  const Mapping one_to_two{
      "expand", Pattern::of<Limit>({Pattern::of<Scan>()}), [](const NodePtr& match, MappingContext&) {
        return Nodes{make_filter({make_boolean(true)}, make_node(Sort{{}, *match->as<Limit>()}, match->inputs))};
      }};
  Estimator estimator(root, world.options);
  Memo memo(estimator);
  Budget budget(100);
  ColumnFactory columns;
  MappingContext context{columns, estimator};
  memo.inflate(memo.add(root), {two_to_one, one_to_two}, context, budget);
  const Nodes& alternatives = memo.group_of(root).alternatives;
  ASSERT_EQ(alternatives.size(), 3U);
  EXPECT_EQ(to_string(alternatives[2]), "filter true\n  sort limit 4\n    scan t1 [t1a, t1b]\n");
}

class ConversionTrees : public testing::Test {
 protected:
  static Conversion edge(const Channel& from, const Channel& to, double ms, bool keeps_order = true) {
    return {from, to, keeps_order, [ms](const Shipment&) { return Cost{.cpu_ns = ms * 1e6}; }};
  }
  std::optional<double> ms(const std::vector<Receiver>& to, bool keep_order = false) {
    const auto tree = graph_.minimum_tree(Channel::output_of("s"), to, prices_of(edges_, {columns_}), keep_order);
    return tree ? std::optional(std::round(tree->price.ms)) : std::nullopt;
  }

  const Channel a_ = Channel::input_of("a");
  const Channel b_ = Channel::input_of("b");
  const std::vector<Column> columns_;
  const std::vector<Conversion> edges_{edge(Channel::output_of("s"), Channel::stream(), 100),
                                       edge(Channel::stream(), Channel::table(), 10),
                                       edge(Channel::stream(), a_, 1),
                                       edge(Channel::table(), a_, 2),
                                       edge(Channel::stream(), b_, 3, false),
                                       edge(Channel::table(), b_, 4, false)};
  const ConversionGraph graph_{edges_};
};

TEST_F(ConversionTrees, OneReaderStreams) { EXPECT_EQ(ms({{a_}}), 101); }
TEST_F(ConversionTrees, TwoReadersShareAHeldChannelAndNeverAStream) { EXPECT_EQ(ms({{a_}, {b_}}), 116); }
TEST_F(ConversionTrees, ARepeatedReadNeedsAHeldChannel) { EXPECT_EQ(ms({{a_, true}}), 112); }
TEST(ConversionPaths, LeadThroughNoThirdPlatform) {
  const Channel kept{"c", "kept", true};
  const auto edge = [](const Channel& from, const Channel& to, double ms) {
    return Conversion{from, to, true, [ms](const Shipment&) { return Cost{.cpu_ns = ms * 1e6}; }};
  };
  const std::vector edges{edge(Channel::output_of("s"), Channel::stream(), 1), edge(Channel::stream(), kept, 1),
                          edge(kept, Channel::input_of("a"), 1), edge(Channel::stream(), Channel::input_of("a"), 9)};
  const ConversionGraph graph(edges);
  const std::vector<Column> columns;
  const auto tree =
      graph.minimum_tree(Channel::output_of("s"), {{Channel::input_of("a")}}, prices_of(edges, {columns}), false);
  EXPECT_EQ(graph.path(tree.value(), Channel::output_of("s"), Channel::input_of("a")), (std::vector<size_t>{0, 3}));
}

TEST_F(ConversionTrees, OrderRulesOutConversionsThatLoseIt) { EXPECT_EQ(ms({{b_}}, true), std::nullopt); }

}  // namespace
}  // namespace dalang::test
