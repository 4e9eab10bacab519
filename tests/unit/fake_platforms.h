// A made-up catalog and platforms with fixed costs, for tests of the optimizer that need no engine.
#pragma once

#include <algorithm>

#include "dalang/platform/relational_cost.h"
#include "optimizer/optimizer.h"

namespace dalang::test {

/// Plans operators but cannot run them.
class FakePlatform : public Platform {
 public:
  explicit FakePlatform(std::string name) : name_(std::move(name)) {}

  std::string name() const override { return name_; }
  std::string kind() const override { return name_; }
  std::optional<std::string> refusal(const Node& node) override { return refuses ? refuses(node) : std::nullopt; }
  std::vector<Method> methods(const NodePtr& node, Estimates& estimates) override {
    if (price) return {{{.cpu_ns = price(*node) * 1e6}}};
    return relational_methods(node, name_, profile, estimates);
  }
  Rates rates() override { return {.startup_ms = startup_ms}; }
  std::vector<Conversion> conversions() override {
    const auto per_row = [](double ns) { return [ns](const Shipment& s) { return Cost{.cpu_ns = s.rows * ns}; }; };
    const Channel own{name_, "temp_table", true};
    std::vector<Conversion> all = {{Channel::output_of(name_), Channel::stream(), true, per_row(out_ns)}};
    if (embedded) {
      all.push_back({Channel::stream(), Channel::input_of(name_), true, per_row(in_ns)});
      all.push_back({Channel::table(), Channel::input_of(name_), true, per_row(in_ns)});
    } else {
      all.push_back({Channel::table(), own, false, per_row(in_ns)});
      all.push_back({own, Channel::input_of(name_), false, per_row(0)});
    }
    if (keeps_ns) {
      const Channel kept{name_, "kept", true};
      all.push_back({Channel::output_of(name_), kept, true, per_row(*keeps_ns)});
      all.push_back({kept, Channel::input_of(name_), true, per_row(0)});
      all.push_back({kept, Channel::stream(), true, per_row(out_ns)});
    }
    if (gives_queries) all.push_back({Channel::output_of(name_), {name_, "query"}, false, per_row(0)});
    all.insert(all.end(), further.begin(), further.end());
    return all;
  }
  std::vector<Conversion> conversions_from(Platform& other) override {
    std::vector<Conversion> edges;
    std::ranges::copy_if(direct, std::back_inserter(edges),
                         [&](const Conversion& edge) { return edge.from.owner == other.name(); });
    return edges;
  }
  /// Adds a direct edge from that channel.
  Conversion& read_directly(const Channel& from, double ns) {
    const auto cost = [ns](const Shipment& s) { return Cost{.cpu_ns = s.rows * ns}; };
    return direct.emplace_back(Conversion{from, Channel::input_of(name_), false, cost});
  }
  std::string describe(const Fragment& /*fragment*/) override { return ""; }
  void run(const Fragment& /*fragment*/, StageIo& /*io*/) override { throw InternalError("a fake platform was run"); }

  bool embedded = false;
  double startup_ms = 0;
  double out_ns = 0;
  double in_ns = 0;
  std::optional<double> keeps_ns;  ///< If set, it can keep its rows.
  bool gives_queries = false;      ///< Whether others can run its queries.
  std::vector<Conversion> further;
  std::vector<Conversion> direct;
  RelationalProfile profile;
  std::function<double(const Node&)> price;  ///< In milliseconds, in place of the profile.
  std::function<std::optional<std::string>(const Node&)> refuses;

 private:
  std::string name_;
};

struct FakeTable : SourceTable {
  TableStatistics statistics;
};

inline std::vector<TableStatistics> fake_statistics(const std::vector<TableUse>& uses) {
  std::vector<TableStatistics> all;
  all.reserve(uses.size());
  for (const auto& use : uses) all.push_back(dynamic_cast<const FakeTable&>(*use.table).statistics);
  return all;
}

}  // namespace dalang::test
