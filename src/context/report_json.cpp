// A report as JSON. Programs read it, so a key is never removed or changed within a version.
#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "dalang/script_report.h"

namespace dalang {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kVersion = 1;

double rounded(double number) { return std::round(number * 1000) / 1000; }

/// The estimate of a large cross product is beyond any integer.
int64_t whole(double rows) { return std::llround(std::fmin(rows, 1e18)); }

bool has_run(const Report& report) { return report.status != Report::Status::Planned; }

Json tree_json(const OperatorReport& tree) {
  Json inputs = Json::array();
  for (const auto& input : tree.inputs) inputs.push_back(tree_json(input));
  return {{"operator", tree.name}, {"detail", tree.detail}, {"inputs", std::move(inputs)}};
}

/// What the two forms say of a plan, which is the report's own or one that was given up.
struct PlanView {
  const std::vector<StageReport>& stages;
  const std::vector<TransferReport>& transfers;
  bool has_run;
};

Json stages_json(const PlanView& plan, bool with_intervals) {
  Json stages = Json::array();
  for (const auto& stage : plan.stages) {
    Json json = {{"id", stages.size()},    {"platform", stage.platform},
                 {"source", stage.source}, {"operators", stage.operators},
                 {"sql", stage.sql},       {"estimated_rows", whole(stage.estimated_rows)}};
    if (!stage.chains.empty()) json["chains"] = stage.chains;
    if (!stage.output.empty()) json["output"] = stage.output;
    if (with_intervals) {
      json["estimate"] = {
          {"low", whole(stage.low_rows)}, {"high", whole(stage.high_rows)}, {"confidence", rounded(stage.confidence)}};
    }
    json["estimated_ms"] = rounded(stage.estimated_ms);
    json["checkpoint"] = stage.checkpoint;
    if (plan.has_run) json.update({{"rows", stage.counted ? Json(stage.rows) : Json()}, {"ms", rounded(stage.ms)}});
    if (stage.loop) json["loop"] = *stage.loop;
    if (stage.loop && plan.has_run) json["runs"] = stage.runs;
    if (stage.root.name == "loop" && plan.has_run) json["iterations"] = stage.iterations;
    stages.push_back(std::move(json));
  }
  return stages;
}

Json transfers_json(const PlanView& plan) {
  Json transfers = Json::array();
  for (const auto& transfer : plan.transfers) {
    Json json = {{"from", plan.stages[transfer.from_stage].platform},
                 {"to", plan.stages[transfer.to_stage].platform},
                 {"from_stage", transfer.from_stage},
                 {"to_stage", transfer.to_stage},
                 {"channel", transfer.channel},
                 {"direct", transfer.direct},
                 {"estimated_rows", whole(transfer.estimated_rows)}};
    const bool counted = plan.stages[transfer.from_stage].counted;
    if (plan.has_run) json.update({{"rows", counted ? Json(transfer.rows) : Json()}, {"bytes", transfer.bytes}});
    transfers.push_back(std::move(json));
  }
  return transfers;
}

Json notes_json(const Report& report) {
  Json notes = Json::array();
  for (const auto& note : report.notes) {
    notes.push_back({{"operator", note.operator_name},
                     {"detail", note.detail},
                     {"platform", note.platform.empty() ? Json() : Json(note.platform)},
                     {"source", note.source.empty() ? Json() : Json(note.source)},
                     {"reason", note.reason}});
  }
  return notes;
}

Json reads_json(const Report& report) {
  Json reads = Json::array();
  for (const auto& read : report.reads) {
    reads.push_back(
        {{"table", read.table}, {"rows", read.rows ? Json(*read.rows) : Json()}, {"rejected", read.rejected}});
  }
  return reads;
}

Json writes_json(const Report& report) {
  Json writes = Json::array();
  for (const auto& write : report.writes) {
    Json json = {{"target", write.target}, {"action", write.action}, {"in_place", write.in_place}};
    if (has_run(report)) {
      json.update({{"inserted", write.inserted},
                   {"updated", write.updated},
                   {"deleted", write.deleted},
                   {"committed", write.committed}});
    }
    writes.push_back(std::move(json));
  }
  return writes;
}

Json row_totals_json(const Report& report) {
  int64_t read = 0;
  int64_t rejected = 0;
  int64_t written = 0;
  for (const auto& each : report.reads) {
    read += each.rows.value_or(0);
    rejected += each.rejected;
  }
  for (const auto& each : report.writes) written += each.committed ? each.inserted + each.updated + each.deleted : 0;
  return {{"rows_read", read}, {"rows_rejected", rejected}, {"rows_written", written}};
}

Json figures_json(const Report& report) {
  return {{"execute_ms", rounded(report.execute_ms)},
          {"replans", report.replans},
          {"rows", report.rows},
          {"spilled_bytes", report.spilled_bytes}};
}

Json plan_json(const PlanView& plan, bool with_intervals) {
  return {{"stages", stages_json(plan, with_intervals)}, {"transfers", transfers_json(plan)}};
}

/// The part that both forms have.
Json plans_json(const Report& report, bool with_intervals) {
  Json json = {{"pinned", report.pinned},
               {"rank", report.rank},
               {"estimated_ms", rounded(report.estimated_ms)},
               {"objective", report.objective},
               {"objective_unit", report.objective_unit},
               {"estimated_cost", report.estimated_cost}};
  json.update(plan_json({report.stages, report.transfers, has_run(report)}, with_intervals));
  if (has_run(report)) json["abandoned"] = Json::array();
  for (const auto& plan : report.abandoned) {
    Json own = {{"cause", plan.cause}};
    own.update(plan_json({plan.stages, plan.transfers, true}, with_intervals));
    json["abandoned"].push_back(std::move(own));
  }
  json["remarks"] = report.remarks;
  json["warnings"] = report.warnings;
  return json;
}

/// Names and literals need not be valid UTF-8.
std::string dump(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"; }

/// The part that a script and each of its statements have.
Json outcome_json(const Report& report) {
  static constexpr std::array kStatuses = {"done", "done", "failed", "interrupted"};
  Json json = {{"status", kStatuses.at(static_cast<size_t>(report.status))},
               {"error", report.error.empty() ? Json() : Json(report.error)},
               {"error_kind", report.error_kind.empty() ? Json() : Json(report.error_kind)},
               {"retryable", report.error_kind.empty() ? Json() : Json(report.retryable)},
               {"optimize_ms", rounded(report.optimize_ms)}};
  json.update(figures_json(report));
  json.update(row_totals_json(report));
  json["reads"] = reads_json(report);
  json["writes"] = writes_json(report);
  json["lowered"] = !report.fallback_reason;
  return json;
}

Json run_json(const Report& report) {
  Json json = {{"version", kVersion}};
  json.update(outcome_json(report));
  json.update(plans_json(report, false));
  return json;
}

}  // namespace

std::string stats_json(const Report& report) { return dump(run_json(report)); }

std::string stats_json(const ScriptReport& report) {
  Json json = run_json(report.total());
  json["statements"] = Json::array();
  for (const auto& [line, own] : report.statements()) {
    Json statement = {{"line", line}};
    statement.update(outcome_json(own));
    statement.update(plan_json({own.stages, own.transfers, has_run(own)}, false));
    json["statements"].push_back(std::move(statement));
  }
  return dump(json);
}

std::string explain_json(const Report& report) {
  Json json = {{"version", kVersion},
               {"lowered", !report.fallback_reason},
               {"fallback_reason", report.fallback_reason ? Json(*report.fallback_reason) : Json()},
               {"exact_search", report.exact_search}};
  if (has_run(report)) {
    json["optimize_ms"] = rounded(report.optimize_ms);
    json.update(figures_json(report));
  }
  json["logical_plan"] = report.logical_plan ? tree_json(*report.logical_plan) : Json();
  json.update(plans_json(report, true));
  json["writes"] = writes_json(report);
  json["notes"] = notes_json(report);
  return dump(json);
}

}  // namespace dalang
