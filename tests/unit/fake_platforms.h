// A made-up catalog and platforms with fixed costs, for tests of the optimizer that need no engine.
#pragma once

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
    return all;
  }
  std::string describe(const Fragment& /*fragment*/) override { return ""; }
  void run(const Fragment& /*fragment*/, StageIo& /*io*/) override { throw InternalError("a fake platform was run"); }

  bool embedded = false;
  double startup_ms = 0;
  double out_ns = 0;
  double in_ns = 0;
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
