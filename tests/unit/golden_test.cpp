// Plans for the queries in tests/golden, over a made-up catalog. UPDATE_GOLDEN=1 writes the expected plans anew.
//
// A case is `== NAME`, then `fires: RULE` or `quiet: RULE` for a rewrite, the query, `--` and the plan.
// Cases without a rule show the placed plan, and the others the logical one.
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "dalang/text.h"
#include "fake_platforms.h"
#include "sql/front_end.h"

namespace dalang::test {
namespace {

class FakeCatalog : public Catalog {
 public:
  struct ColumnSpec {
    Field field;
    double distinct;
    bool indexed = false;
  };

  void add(const std::string& name, const std::string& platform, double rows, const std::vector<ColumnSpec>& columns) {
    auto table = std::make_shared<FakeTable>();
    table->name = name;
    table->platform = platform;
    table->statistics.rows = Cardinality::exact(rows);
    for (const auto& [field, distinct, indexed] : columns) {
      if (indexed) table->indexes.push_back({{table->fields.size()}, distinct == rows});
      table->fields.push_back(field);
      table->statistics.columns.push_back({.distinct = distinct, .min = 1, .max = distinct});
    }
    tables_[name] = table;
  }
  std::vector<std::vector<TablePtr>> find(const std::vector<TableName>& names) override {
    std::vector<std::vector<TablePtr>> found;
    found.reserve(names.size());
    for (const auto& name : names) found.push_back({tables_.at(name.text)});
    return found;
  }
  std::vector<TableName> list() override { return {}; }
  std::vector<TableStatistics> statistics(const std::vector<TableUse>& uses) override { return fake_statistics(uses); }

 private:
  std::map<std::string, TablePtr> tables_;
};

class Planner {
 public:
  Planner() {
    const Field id{"id", TypeId::Int32, false};
    catalog_.add("orders", "db", 1e7,
                 {{id, 1e7, true},
                  {{"customer", TypeId::Int32, false}, 1e5, true},
                  {{"amount", TypeId::Int32}, 1000},
                  {{"day", TypeId::Date}, 20'000},
                  {{"note", TypeId::Text}, 1e6}});
    catalog_.add("customers", "db", 1e5,
                 {{id, 1e5, true}, {{"city", TypeId::Int32}, 100}, {{"name", TypeId::Text}, 1e5}});
    catalog_.add("picks", "local", 1e7, {{{"pick", TypeId::Int32}, 1e7}, {{"rank", TypeId::Int32}, 1e7}});
    catalog_.add("cities", "local", 100, {{{"city", TypeId::Int32}, 100}, {{"label", TypeId::Text}, 100}});

    local_.embedded = true;
    local_.in_ns = local_.out_ns = 5;
    local_.profile = {.scan_row = 5,
                      .step = 2,
                      .text_step = 10,
                      .hash_build = 40,
                      .hash_probe = 15,
                      .join_output = 5,
                      .loop_pair = 2,
                      .group_row = 15,
                      .new_group = 50,
                      .aggregate_row = 3,
                      .sort_comparison = 5,
                      .window_row = 40};
    db_.out_ns = 300;
    db_.in_ns = 600;
    db_.profile = {.uses_indexes = true,
                   .reverses_semi_joins = true,
                   .scan_row = 50,
                   .index_probe = 1000,
                   .index_row = 400,
                   .step = 10,
                   .text_step = 40,
                   .hash_build = 150,
                   .hash_probe = 70,
                   .join_output = 30,
                   .loop_pair = 40,
                   .group_row = 60,
                   .new_group = 600,
                   .aggregate_row = 10,
                   .sort_comparison = 30,
                   .window_row = 150};
    db_.refuses = [](const Node& node) {
      bool found = false;
      for_each_expr(node.op, [&](const ExprPtr& e) {
        found |= any_part(*e, [](const Expr& part) { return part.calls("upper"); });
      });
      return found ? std::optional<std::string>("no upper") : std::nullopt;
    };
  }

  OptimizedPlan plan(const std::string& sql) {
    const auto connection = database_->connect("UTC", {});
    const BoundQuery bound = bind_query(sql, {}, {{"all", &catalog_}}, *database_, *connection);
    EXPECT_EQ(bound.fallback_reason, std::nullopt);
    return optimize(bound.plan,
                    {.platforms = {{&local_, true}, {&db_}},
                     .evaluate_constants = [&](const Exprs& e) { return evaluate_constants(e, *connection); },
                     .statistics = fake_statistics});
  }

 private:
  std::unique_ptr<EmbeddedDatabase> database_ = EmbeddedDatabase::open({});
  FakeCatalog catalog_;
  FakePlatform local_{"local"};
  FakePlatform db_{"db"};
};

std::string stages_text(const PlacedPlan& plan) {
  std::string text;
  for (const auto& stage : plan.stages) {
    text += "on " + stage.platform->name();
    for (const auto& input : stage.fragment.inputs) text += ", from a " + input.channel.name;
    const std::string tree = "\n" + to_string(stage.fragment.root);
    text += replace_all(tree.substr(0, tree.size() - 1), "\n", "\n  ") + "\n";
  }
  return text;
}

struct Case {
  std::string head;  ///< All before the plan.
  std::string rule;
  bool fires = false;
  std::string sql;
  std::string expected;
};

std::vector<Case> read_cases(const std::filesystem::path& path) {
  std::vector<Case> cases;
  std::ifstream file(path);
  bool in_plan = false;
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("== ")) {
      cases.emplace_back();
      in_plan = false;
    }
    if (line.empty()) continue;
    Case& current = cases.back();
    (in_plan ? current.expected : current.head) += line + "\n";
    if (line == "--") {
      in_plan = true;
    } else if (line.starts_with("fires: ") || line.starts_with("quiet: ")) {
      current.fires = line[0] == 'f';
      current.rule = line.substr(7);
    } else if (!in_plan && !line.starts_with("== ")) {
      current.sql += line + "\n";
    }
  }
  return cases;
}

TEST(Golden, PlansAreAsRecorded) {
  Planner planner;
  size_t count = 0;
  for (const auto& entry : std::filesystem::directory_iterator(GOLDEN_DIRECTORY)) {
    if (entry.is_directory()) continue;
    std::vector<std::string> updated;
    for (const Case& golden : read_cases(entry.path())) {
      SCOPED_TRACE(golden.head);
      const OptimizedPlan plan = planner.plan(golden.sql);
      const std::string actual = golden.rule.empty() ? stages_text(plan.placed) : to_string(plan.logical);
      EXPECT_EQ(actual, golden.expected);
      EXPECT_EQ(std::ranges::count(plan.fired_rules, golden.rule) > 0, golden.fires);
      updated.push_back(golden.head + actual);
      ++count;
    }
    if (std::getenv("UPDATE_GOLDEN") != nullptr) std::ofstream(entry.path()) << join(updated, "\n");
  }
  EXPECT_GT(count, 0U);
}

TEST(Golden, ASixtyFourTableJoinIsPlannedGreedily) {
  std::string sql = "SELECT count(*) FROM customers c0";
  for (int i = 1; i < 64; ++i) sql += replace_all(" JOIN customers c# ON c#.id = c0.id", "#", std::to_string(i));
  EXPECT_FALSE(Planner().plan(sql).placed.exact_search);
  EXPECT_TRUE(Planner().plan("SELECT count(*) FROM orders JOIN customers c ON c.id = customer").placed.exact_search);
}

}  // namespace
}  // namespace dalang::test
