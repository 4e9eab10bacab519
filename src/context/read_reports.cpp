#include "context/read_reports.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "dalang/text.h"

namespace dalang {
namespace {

/// Whether the node has one row for each that its one scan gives.
bool passes_scan_on(const Node& node) {
  const auto* sort = node.as<Sort>();
  const bool keeps_rows = node.is<Project>() || node.is<Window>() || (sort != nullptr && !sort->limit);
  return node.is<Scan>() || (keeps_rows && passes_scan_on(*node.inputs[0]));
}

}  // namespace

void add_read(ReadReport read, Report& report) {
  const auto known = std::ranges::find(report.reads, read.table, &ReadReport::table);
  if (known == report.reads.end()) return report.reads.push_back(std::move(read));
  known->rows = std::max(known->rows, read.rows);
  known->rejected = std::max(known->rejected, read.rejected);
}

void note_sizes(OptimizerOptions& options, TableSizes& sizes) {
  options.statistics = [&sizes, ask = std::move(options.statistics)](const std::vector<TableUse>& uses) {
    std::vector<TableStatistics> answers = ask(uses);
    for (size_t i = 0; i < uses.size(); ++i) {
      const Cardinality& rows = answers.at(i).rows;
      if (rows.low == rows.high && rows.confidence == 1) sizes[uses[i].table->name] = std::llround(rows.low);
    }
    return answers;
  };
}

void add_scans(const PlacedPlan& plan, const std::vector<StageFigures>& figures, const JobSessions& sessions,
               const TableSizes& sizes, Report& report) {
  for (size_t i = 0; i < plan.stages.size(); ++i) {
    const Stage& stage = plan.stages[i];
    const StageFigures& own = figures[i];
    const Nodes nodes = post_order(stage.fragment.root);
    std::set<std::string> tables;
    for (const NodePtr& node : nodes) {
      if (const auto* scan = node->as<Scan>()) tables.insert(scan->table->name);
    }
    if (tables.empty() || own.runs == 0) continue;
    if (sessions.is_attached(stage.platform)) {
      add_read({join({tables.begin(), tables.end()}, ", "),
                own.counted ? std::optional(own.writes ? 0 : own.rows) : std::nullopt},
               report);
      continue;
    }
    const bool read_all = own.complete && std::ranges::none_of(nodes, &Node::is<Limit>);
    for (const std::string& table : tables) {
      ReadReport read{table};
      if (!own.writes && passes_scan_on(*stage.fragment.root)) read.rows = own.rows;
      if (read_all && sizes.contains(table)) read.rows = sizes.at(table);
      add_read(std::move(read), report);
    }
  }
}

void add_logged_reads(const ReadLog& log, Report& report) {
  for (const auto& [table, entry] : log.entries()) {
    add_read({table, entry.rows, std::ssize(entry.rejected) + entry.unlisted}, report);
  }
  for (ReadReport& read : std::exchange(report.reads, {})) {
    read.table = log.reported_name(read.table);
    add_read(std::move(read), report);
  }
  report.notices = log.remarks();
  std::ranges::copy(report.notices, std::back_inserter(report.remarks));
}

}  // namespace dalang
