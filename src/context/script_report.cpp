#include "dalang/script_report.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "context/read_reports.h"

namespace dalang {
namespace {

std::vector<std::string> united(std::vector<std::string> lines, const std::vector<std::string>& more) {
  for (const std::string& line : more) {
    if (std::ranges::count(lines, line) == 0) lines.push_back(line);
  }
  return lines;
}

Report added_up(Report earlier, const Report& next) {
  auto reads = std::exchange(earlier.reads, {});
  auto writes = std::exchange(earlier.writes, {});
  Report total = next.logical_plan || !next.error_kind.empty() || !earlier.logical_plan ? next : earlier;
  total.optimize_ms = earlier.optimize_ms + next.optimize_ms;
  total.execute_ms = earlier.execute_ms + next.execute_ms;
  total.replans = earlier.replans + next.replans;
  total.spilled_bytes = earlier.spilled_bytes + next.spilled_bytes;
  total.transaction = next.transaction;
  if (earlier.fallback_reason && !total.fallback_reason) total.fallback_reason = earlier.fallback_reason;
  total.remarks = united(std::move(earlier.remarks), next.remarks);
  total.notices = united(std::move(earlier.notices), next.notices);
  total.warnings = united(std::move(earlier.warnings), next.warnings);
  total.reads = std::move(reads);
  for (const ReadReport& read : next.reads) add_read(read, total);
  total.writes = std::move(writes);
  total.writes.insert(total.writes.end(), next.writes.begin(), next.writes.end());
  return total;
}

}  // namespace

void ScriptReport::add(const Report& report, std::optional<size_t> line) {
  using enum Report::TransactionState;
  if (report.transaction == Open && !open_since_) open_since_.emplace(statements_.size(), total_.writes.size());
  total_ = added_up(std::move(total_), report);
  if (line) statements_.push_back({*line, report});
  if (report.transaction == Committed) mark_committed();
  if (report.transaction != Open) open_since_.reset();
}

void ScriptReport::mark_committed() {
  if (!open_since_) return;
  for (Entry& statement : statements_ | std::views::drop(open_since_->first)) {
    for (WriteReport& write : statement.report.writes) write.committed = true;
  }
  for (WriteReport& write : total_.writes | std::views::drop(open_since_->second)) write.committed = true;
}

}  // namespace dalang
