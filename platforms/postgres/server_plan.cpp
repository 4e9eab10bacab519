#include "server_plan.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "table.h"

namespace dalang::postgres {
namespace {

using Json = nlohmann::json;
using Tables = std::multiset<std::string>;

/// Our estimate is believed only if it is this many times the server's.
constexpr double kLeastDisagreement = 10;
/// Reading a row again that was kept, and testing it.
constexpr double kKeptRowCost = 0.0125;

class Judge {
 public:
  explicit Judge(const Fragment& fragment) {
    std::map<const Node*, Tables> below;
    for (const auto& node : post_order(fragment.root)) {
      Tables& tables = below[node.get()];
      if (const auto* scan = node->as<Scan>()) tables.insert(as_postgres(*scan->table).relation);
      // The server names no table below a shared query either.
      if (node->is<Reuse>()) continue;
      for (const auto& input : node->inputs) tables.insert(below[input.get()].begin(), below[input.get()].end());
      const auto estimate = fragment.estimates.find(node.get());
      if (estimate != fragment.estimates.end()) ours_.emplace_back(tables, estimate->second.rows);
    }
  }

  double hidden_cost(const Json& plan) {
    visit(plan);
    return hidden_cost_;
  }

 private:
  struct Subplan {
    const Json* step;
    Tables tables;
    bool has_join = false;
  };

  Subplan visit(const Json& step) {
    Subplan whole{&step, {}, step.contains("Join Type")};
    if (step.contains("Relation Name")) whole.tables.insert(step.at("Relation Name").get<std::string>());
    if (!step.contains("Plans")) return whole;
    std::vector<Subplan> inputs;
    for (const Json& child : step.at("Plans")) {
      Subplan input = visit(child);
      if (child.value("Parent Relationship", "") == "InitPlan") continue;
      whole.tables.insert(input.tables.begin(), input.tables.end());
      whole.has_join |= input.has_join;
      if (child.value("Parent Relationship", "") != "SubPlan") inputs.push_back(std::move(input));
    }
    if (step.value("Node Type", "") == "Nested Loop" && inputs.size() == 2) add_loop(inputs[0], *inputs[1].step);
    return whole;
  }

  void add_loop(const Subplan& outer, const Json& inner) {
    const double ours = our_rows(outer.tables);
    const double theirs = outer.step->value("Plan Rows", 0.0);
    if (!outer.has_join || ours < kLeastDisagreement * theirs) return;
    const std::string kind = inner.value("Node Type", "");
    if (kind == "Memoize") return;
    const bool is_kept = kind == "Materialize" || kind == "CTE Scan";
    const double each = is_kept ? kKeptRowCost * inner.value("Plan Rows", 0.0) : inner.value("Total Cost", 0.0);
    hidden_cost_ += (ours - theirs) * each;
  }

  /// The server may join in another order. Then the least part of our plan that has these tables stands for them.
  double our_rows(const Tables& tables) const {
    std::optional<std::pair<size_t, double>> least;
    for (const auto& [all, rows] : ours_) {
      if (tables.empty() || !std::ranges::includes(all, tables)) continue;
      if (!least || std::pair(all.size(), rows) < *least) least = {all.size(), rows};
    }
    return least ? least->second : 0;
  }

  std::vector<std::pair<Tables, double>> ours_;
  double hidden_cost_ = 0;
};

}  // namespace

ServerPlan explain(const Query& query, const Fragment& fragment, Connection& connection, const Patience& patience) {
  std::string text;
  connection.query("EXPLAIN (FORMAT json) " + query.sql, query.parameters, patience, [&](const Result& rows) {
    for (int row = 0; row < rows.rows(); ++row) text += rows.bytes(row, 0);
  });
  try {
    const Json plan = Json::parse(text).at(0).at("Plan");
    return {plan.at("Total Cost").get<double>(), Judge(fragment).hidden_cost(plan)};
  } catch (const Json::exception&) {
    return {};  // A server that only speaks PostgreSQL's protocol keeps its own plan.
  }
}

}  // namespace dalang::postgres
