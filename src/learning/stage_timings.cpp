#include "learning/stage_timings.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "dalang/version.h"
#include "learning/experience.h"
#include "learning/function_identity.h"
#include "learning/hashing.h"

namespace dalang {
namespace {

constexpr double kAboutAsEstimated = 2;
/// So few rows take no time, however wrong their estimate was.
constexpr double kFewRows = 200;
constexpr double kLeastMs = 2;

double busy_ms(const StageFigures& figures) { return std::max(figures.ms - figures.waited_ms, 0.0); }

bool is_as_estimated(int64_t rows, double estimate) {
  return rows_apart(static_cast<double>(rows) + kFewRows, estimate + kFewRows) <= kAboutAsEstimated;
}

/// No formula knows what a user's function or a query that was not planned costs.
bool has_formula(const NodePtr& node) {
  if (const auto* extension = node->as<Extension>()) return !calls_user_function(*extension->op);
  return !node->is<RawSql>() || !node->as<RawSql>()->is_whole_query();
}

bool tests_formulas(const Stage& stage, const StageFigures& figures) {
  if (!figures.complete || stage.loop || !is_as_estimated(figures.rows, stage.rows.expected)) return false;
  for (size_t slot = 0; slot < figures.inputs.size(); ++slot) {
    if (!is_as_estimated(figures.inputs[slot].first, stage.fragment.inputs[slot].estimated_rows)) return false;
  }
  const double predicted = std::reduce(stage.work_ms.begin(), stage.work_ms.end());
  return predicted > 0 && std::isfinite(predicted) && std::max(predicted, busy_ms(figures)) >= kLeastMs &&
         std::ranges::all_of(post_order(stage.fragment.root), has_formula);
}

}  // namespace

uint64_t timing_key(const PlatformChoice& platform) {
  const Calibration& measured = platform.calibration;
  std::string text = fmt::format("{} {} {} {} {}", DALANG_VERSION, platform.identity, measured.cores.value_or(-1),
                                 measured.round_trip_ms.value_or(-1), measured.network_ns_per_byte.value_or(-1));
  for (const auto& [work, slowness] : measured.slowness)
    text += fmt::format(" {}={}", static_cast<int>(work), slowness);
  if (measured.run_ms) text += fmt::format(" run={}", *measured.run_ms);
  return stable_hash(text);
}

std::vector<StageTiming> stage_timings(const PlacedPlan& plan, const std::vector<StageFigures>& figures,
                                       const std::map<const Platform*, uint64_t>& keys) {
  double all_busy_ms = 0;
  for (const auto& did : figures) all_busy_ms += busy_ms(did);
  std::vector<StageTiming> timings;
  for (size_t i = 0; i < plan.stages.size(); ++i) {
    const Stage& stage = plan.stages[i];
    const auto key = keys.find(stage.platform);
    if (key == keys.end() || !tests_formulas(stage, figures[i])) continue;
    // The time of such a producer is part of its reader's, and a fallback was not what the formulas priced.
    const auto runs_in_reader = [&](size_t index) { return plan.runs_in_reader(index); };
    if (runs_in_reader(i) || std::ranges::any_of(stage.producers, runs_in_reader) || !figures[i].fell_back.empty())
      continue;
    // The others cannot have competed with it for longer than they were busy. At worst it counts for a third.
    const double busy = busy_ms(figures[i]);
    const double contested = std::min((all_busy_ms - busy) / std::max(figures[i].ms, kLeastMs), 1.0);
    timings.push_back({key->second, stage.work_ms, busy, 1 / (1 + 2 * contested)});
  }
  return timings;
}

}  // namespace dalang
