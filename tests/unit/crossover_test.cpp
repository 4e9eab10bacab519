// From which size jobs go to Spark, by its real costs under simulated profiles. No such cluster was measured, and the
// tables are small files with made-up statistics. UPDATE_GOLDEN=1 writes the expected plans anew.
#include <fmt/format.h>
#include <gtest/gtest.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

#include "context/job_sessions.h"
#include "dalang/context.h"
#include "dalang/table.h"
#include "dalang/text.h"
#include "learning/cost_profile_json.h"

namespace dalang::test {
namespace {

namespace fs = std::filesystem;

const fs::path kFolder = fs::path(GOLDEN_DIRECTORY) / "simulated";

struct SimulatedQuery {
  const char* name;
  const char* sql;
};

constexpr SimulatedQuery kQueries[] = {
    {"aggregate", "SELECT item, sum(amount) FROM sales GROUP BY item"},
    {"join", "SELECT city, sum(amount) FROM sales JOIN customers c ON c.id = customer GROUP BY city"},
    {"shrink, then join here",
     "SELECT name, total FROM (SELECT item, sum(amount) AS total FROM sales GROUP BY item) JOIN items USING (item)"},
    {"every row comes back", "SELECT customer, amount + 1 FROM sales"},
};

std::string text_of(const fs::path& path) {
  std::stringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

/// A port on which nobody answers, and which tells whether anyone has tried.
class SilentPort {
 public:
  SilentPort() {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    EXPECT_TRUE(::bind(socket_, generic, size) == 0 && ::listen(socket_, 1) == 0 &&
                ::getsockname(socket_, generic, &size) == 0);
    number = ntohs(address.sin_port);
  }
  ~SilentPort() {
    EXPECT_LT(::accept(socket_, nullptr, nullptr), 0) << "planning has contacted the cluster";
    ::close(socket_);
  }

  int number = 0;

 private:
  int socket_ = ::socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
};

/// There is a customer for every ten sales. The 100,000 items are in a file that only this machine reads.
TableStatistics made_up(const SourceTable& table, double sales) {
  const double rows = table.name.ends_with("sales") ? sales : table.name.ends_with("items") ? 1e5 : sales / 10;
  const std::map<std::string, double> distinct = {{"id", rows},   {"customer", sales / 10}, {"item", 1e5},
                                                  {"city", 1000}, {"amount", 1000},         {"name", 1e5}};
  TableStatistics statistics{Cardinality::exact(rows), rows * 4 * static_cast<double>(table.fields.size())};
  for (const Field& field : table.fields) {
    const double values = std::min(distinct.at(field.name), rows);
    statistics.columns.push_back({.distinct = values, .null_fraction = 0, .min = 1, .max = values});
  }
  return statistics;
}

class Simulation {
 public:
  Simulation() {
    fs::create_directories(data_);
    const Context plain;
    plain.sql("SELECT 1::BIGINT AS customer, 1 AS item, 1 AS amount").write(data_ / "sales.parquet");
    plain.sql("SELECT 1::BIGINT AS id, 1 AS city").write(data_ / "customers.parquet");
    plain.sql("SELECT 1 AS item, 'a' AS name").write(data_ / "items.arrow");
    context_.emplace(
        Settings().attach("lake", data_).set("spark.remote", fmt::format("sc://127.0.0.1:{}", port_.number)));
  }
  ~Simulation() { fs::remove_all(data_); }

  /// Without `nodes`, there is no cluster.
  PlacedPlan plan(const std::string& sql, double sales, int nodes, std::string& text) {
    const ContextState& state = *context_->state();
    const JobSessions sessions(state, {.settings = state.settings, .storage = state.storage()}, {});
    const auto connection = state.database->connect("UTC", {});
    OptimizerOptions options{.platforms = sessions.platforms()};
    for (PlatformChoice& choice : options.platforms) {
      if (choice.embedded) choice.calibration.cores = 8;
      if (!choice.cluster) continue;
      choice.may_compute = nodes > 0;
      if (nodes == 0) continue;
      const CostProfile profile = parse_cost_profile(text_of(kFolder / fmt::format("{}-nodes.json", nodes)));
      choice.calibration = profile.at("spark simulated").calibration;
      choice.platform->note_calibration(choice.calibration);
    }
    options.evaluate_constants = [&](const Exprs& exprs) { return evaluate_constants(exprs, *connection); };
    options.statistics = [sales](const std::vector<TableUse>& uses) {
      std::vector<TableStatistics> all;
      for (const TableUse& use : uses) all.push_back(made_up(*use.table, sales));
      return all;
    };
    const BoundQuery bound = bind_query(sql, {}, sessions.catalogs(), *state.database, *connection);
    PlacedPlan placed = optimize(bound.plan, options).placed;
    text = fmt::format("{:g} sales: {:.3g} s\n", sales, placed.estimated_ms / 1000);
    for (const Stage& stage : placed.stages) {
      std::vector<std::string> operators;
      for (const auto& node : post_order(stage.fragment.root)) operators.push_back(operator_name(node->op));
      text += fmt::format("  on {}: {}\n", stage.platform->name(), join(operators, ", "));
    }
    return placed;
  }

 private:
  const fs::path data_ = fs::path(testing::TempDir()) / ("simulated" + std::to_string(::getpid()));
  SilentPort port_;
  std::optional<Context> context_;
};

TEST(Golden, SimulatedClustersCrossOverAsRecorded) {
  constexpr double kMostSales = 1e12;
  Simulation simulation;
  std::string all =
      "SIMULATED. These are estimates, from Spark's built-in costs and the made-up profiles in this folder, against "
      "one\n"
      "machine with 8 cores. Each case shows the last size that stays here, the first that goes there, and the "
      "largest.\n";
  for (const auto& [name, sql] : kQueries) {
    std::string text;
    simulation.plan(sql, kMostSales, 0, text);
    all += fmt::format("\n== {}, no cluster\n{}\n{}", name, sql, text);
    for (const int nodes : {10, 100, 1000}) {
      all += fmt::format("\n== {}, {} simulated nodes\n", name, nodes);
      std::string before;
      const auto goes_there = [&](double sales) {
        before = text;
        return std::ranges::any_of(simulation.plan(sql, sales, nodes, text).stages, &Stage::on_cluster);
      };
      EXPECT_FALSE(goes_there(1e6));
      bool crossed = false;
      for (double decade = 1e7; decade < kMostSales && !crossed; decade *= 10) {
        crossed = std::ranges::any_of(std::array{1, 2, 3, 5, 7}, [&](int step) { return goes_there(decade * step); });
      }
      if (crossed) all += before + text;
      EXPECT_EQ(goes_there(kMostSales), crossed);
      all += text;
    }
  }
  if (std::getenv("UPDATE_GOLDEN") != nullptr) std::ofstream(kFolder / "crossovers.txt") << all;
  EXPECT_EQ(all, text_of(kFolder / "crossovers.txt"));
}

}  // namespace
}  // namespace dalang::test
