#include "context/plan_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace dalang {
namespace {

/// Unfolds a plan into a tree. A shared input is numbered, and shown under its first reader only.
class TreeBuilder {
 public:
  /// `producers` are those of the stage whose fragment this is, if it is one.
  explicit TreeBuilder(std::vector<size_t> producers = {}) : producers_(std::move(producers)) {}

  OperatorReport build(const Node& node) {
    OperatorReport tree{operator_name(node.op), operator_detail(node.op)};
    if (const auto* input = node.as<Input>()) {
      tree.detail = fmt::format("from stage {} {}", producers_.at(input->slot), tree.detail);
    } else if (node.is<Reuse>()) {
      const auto [entry, is_first] = shared_.emplace(node.inputs[0].get(), shared_.size() + 1);
      tree.detail = fmt::format("#{} {}", entry->second, tree.detail);
      if (!is_first) return tree;
    }
    for (const auto& input : node.inputs) tree.inputs.push_back(build(*input));
    return tree;
  }

 private:
  std::vector<size_t> producers_;
  std::map<const Node*, size_t> shared_;
};

StageReport describe_stage(const Stage& stage) {
  StageReport report{.platform = stage.platform->kind(),
                     .source = stage.platform == &control_platform() ? stage.platform->kind() : stage.platform->name(),
                     .root = TreeBuilder(stage.producers).build(*stage.fragment.root),
                     .sql = stage.platform->describe(stage.fragment),
                     .estimated_rows = stage.rows.expected,
                     .low_rows = stage.rows.low,
                     .high_rows = stage.rows.high,
                     .confidence = stage.rows.confidence,
                     .estimated_ms = stage.estimated_ms,
                     .loop = stage.loop,
                     .chains = stage.platform->chains(stage.fragment)};
  if (stage.fragment.output != Channel::stream()) report.output = stage.fragment.output.name;
  for (const auto& node : post_order(stage.fragment.root)) {
    if (!node->is<Input>()) report.operators.push_back(operator_name(node->op));
  }
  return report;
}

}  // namespace

void describe_plan(const OptimizedPlan& plan, Report& report) {
  report.logical_plan = TreeBuilder().build(*plan.logical);
  describe_placement(plan.placed, report);
}

void describe_placement(const PlacedPlan& plan, Report& report) {
  report.exact_search = plan.exact_search;
  report.rank = static_cast<int64_t>(plan.rank);
  report.estimated_ms = plan.estimated_ms;
  report.estimated_cost = plan.estimated_cost;
  report.stages.clear();
  report.transfers.clear();
  report.notes.clear();
  for (const Stage& stage : plan.stages) {
    for (size_t slot = 0; slot < stage.producers.size(); ++slot) {
      const FragmentInput& input = stage.fragment.inputs.at(slot);
      report.transfers.push_back({.from_stage = stage.producers[slot],
                                  .to_stage = report.stages.size(),
                                  .channel = input.channel.name,
                                  .estimated_rows = input.estimated_rows,
                                  .direct = input.direct});
    }
    report.stages.push_back(describe_stage(stage));
  }
  for (const auto& note : plan.notes) {
    const bool has_platform = note.platform != nullptr;
    report.notes.push_back({note.operator_name, note.detail, has_platform ? note.platform->kind() : "",
                            has_platform ? note.platform->name() : "", note.reason});
  }
}

void mark_checkpoints(const Checkpoints& checkpoints, Report& report) {
  for (const auto& [stage, checkpoint] : checkpoints) report.stages[stage].checkpoint = true;
}

void abandon_plan(std::string cause, Report& report) {
  report.abandoned.push_back({std::move(cause), std::exchange(report.stages, {}), std::exchange(report.transfers, {})});
  ++report.replans;
}

void add_figures(const std::vector<StageFigures>& figures, Report& report) {
  auto transfer = report.transfers.begin();
  for (size_t i = 0; i < figures.size(); ++i) {
    StageReport& stage = report.stages[i];
    stage.rows = figures[i].rows;
    stage.ms = figures[i].ms;
    stage.runs = figures[i].runs;
    stage.iterations = figures[i].iterations;
    stage.counted = figures[i].counted;
    for (size_t slot = 0; slot < figures[i].inputs.size(); ++slot, ++transfer) {
      std::tie(transfer->rows, transfer->bytes) = figures[i].inputs[slot];
      if (!figures[i].fell_back.contains(slot)) continue;
      transfer->direct = false;
      transfer->channel = Channel::table().name;
    }
  }
}

void add_remarks(const std::vector<StageFigures>& figures, std::vector<std::string>& remarks) {
  for (const StageFigures& stage : figures) {
    for (const std::string& remark : stage.remarks) {
      if (std::ranges::count(remarks, remark) == 0) remarks.push_back(remark);
    }
  }
}

}  // namespace dalang
