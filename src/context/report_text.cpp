// A report for people to read.
#include <fmt/format.h>

#include "dalang/report.h"
#include "dalang/text.h"

namespace dalang {
namespace {

bool has_run(const Report& report) { return report.status != Report::Status::Planned; }

std::string place(const std::string& platform, const std::string& source) {
  return platform == source ? platform : fmt::format("{} ({})", platform, printable(source));
}

std::string operator_line(const std::string& name, const std::string& detail) {
  return detail.empty() ? name : name + " " + printable(detail);
}

std::string size_text(int64_t bytes) {
  auto size = static_cast<double>(bytes);
  if (size < 1000) return fmt::format("{} bytes", bytes);
  for (const char* unit : {"kB", "MB", "GB"}) {
    size /= 1000;
    if (size < 1000) return fmt::format("{:.1f} {}", size, unit);
  }
  return fmt::format("{:.1f} TB", size / 1000);
}

void print_tree(const OperatorReport& tree, int depth, std::string& out) {
  out += fmt::format("{:{}}{}\n", "", 2 * depth, operator_line(tree.name, tree.detail));
  for (const auto& input : tree.inputs) print_tree(input, depth + 1, out);
}

void print_stage(const Report& report, size_t id, std::string& out) {
  const StageReport& stage = report.stages[id];
  out += fmt::format("\nStage {} on {}{}\n", id, place(stage.platform, stage.source),
                     stage.loop ? fmt::format(", in the loop of stage {}", *stage.loop) : "");
  out += fmt::format("  estimated rows: {:.0f} ({:.0f} to {:.0f}, {:.0f}% confidence)\n", stage.estimated_rows,
                     stage.low_rows, stage.high_rows, 100 * stage.confidence);
  if (has_run(report)) {
    out += fmt::format("  actual rows: {}, in {:.1f} ms", stage.rows, stage.ms);
    if (stage.loop) out += fmt::format(", runs: {}", stage.runs);
    if (stage.root.name == "loop") out += fmt::format(", iterations: {}", stage.iterations);
    out += '\n';
  }
  out += "  operators:\n";
  print_tree(stage.root, 2, out);
  if (!stage.sql.empty()) out += "  SQL:\n";
  for (const auto& line : split(stage.sql, '\n')) out += fmt::format("    {}\n", printable(line));
}

void print_transfers(const Report& report, std::string& out) {
  if (!report.transfers.empty()) out += "\nTransfers\n";
  for (const auto& transfer : report.transfers) {
    out += fmt::format("  stage {} ({}) -> stage {} ({}) as {}: estimated rows {:.0f}", transfer.from_stage,
                       report.stages[transfer.from_stage].platform, transfer.to_stage,
                       report.stages[transfer.to_stage].platform, transfer.channel, transfer.estimated_rows);
    if (has_run(report)) out += fmt::format(", actual rows {}, {}", transfer.rows, size_text(transfer.bytes));
    out += '\n';
  }
}

void print_notes(const Report& report, std::string& out) {
  if (report.fallback_reason || !report.exact_search || !report.notes.empty()) out += "\nNotes\n";
  if (report.fallback_reason) {
    out += fmt::format("  The query runs whole in DuckDB: {}\n", printable(*report.fallback_reason));
  }
  if (!report.exact_search) out += "  The search ran past optimizer.budget and went on greedily.\n";
  for (const auto& note : report.notes) {
    const std::string verdict =
        note.platform.empty() ? "stays in this process" : "not on " + place(note.platform, note.source);
    out += fmt::format("  {}\n    {}: {}\n", operator_line(note.operator_name, note.detail), verdict,
                       printable(note.reason));
  }
}

void print_totals(const Report& report, std::string& out) {
  out += fmt::format("\nPlanned in {:.1f} ms, ran in {:.1f} ms", report.optimize_ms, report.execute_ms);
  if (report.replans > 0) out += fmt::format(", replans: {}", report.replans);
  if (report.spilled_bytes > 0) out += fmt::format(", spilled {}", size_text(report.spilled_bytes));
  out += '\n';
}

}  // namespace

std::string explain_text(const Report& report) {
  std::string out = "Logical plan\n";
  if (report.logical_plan) print_tree(*report.logical_plan, 1, out);
  for (size_t id = 0; id < report.stages.size(); ++id) print_stage(report, id, out);
  print_transfers(report, out);
  print_notes(report, out);
  if (has_run(report)) print_totals(report, out);
  return out;
}

}  // namespace dalang
