#include <utility>

#include "context/job_planning.h"
#include "context/job_state.h"
#include "pin/program.h"

namespace dalang {

std::string JobState::pin(const std::optional<ProgramText>& program) {
  std::string text;
  track(Report::Status::Planned, [&] {
    if (effect_) throw UsageError("a statement that gives no rows has no plan to pin");
    Run run(*this, Purpose::Plan);
    Attempt attempt(*this, run, {});
    attempt.sessions.platforms();
    const Connection connection = connect_on_use();
    lower(attempt, connection);
    if (attempt.sinks.empty()) throw UsageError("a write that takes no rows has no plan to pin");
    Report report;
    choose_options(attempt, connection, report);
    attempt.learner.advise(attempt.options, attempt.program.plan.root);
    const auto complete_report = [&] {
      attempt.learner.describe(report);
      return report;
    };
    text = pinning::optimize_and_save({attempt.sinks, *views_, attempt.program, attempt.options,
                                       settings_.text("time_zone"), sinks_[0].rows.step != nullptr},
                                      program, complete_report);
  });
  // Planning from the text shows that it loads, and makes the report that of the saved plan.
  const std::optional<std::string> earlier = std::exchange(pinned_, text);
  try {
    plan();
  } catch (...) {
    pinned_ = earlier;
    throw;
  }
  return text;
}

void JobState::hold_to(std::string placed_plan) {
  if (effect_) throw UsageError("a statement that gives no rows has no plan to pin");
  pinned_ = std::move(placed_plan);
  const std::scoped_lock lock(mutex_);
  report_ = {};
}

OptimizedPlan JobState::pinned_plan(const Attempt& attempt, Report& report) const {
  const pinning::PinnedJob job{attempt.sinks, *views_, attempt.program, attempt.options, settings_.text("time_zone")};
  return pinning::load(pinned_.value(), job, report);
}

std::string Job::pin() { return state_->pin(std::nullopt); }
std::string Job::pin_with(const ProgramText& program) { return state_->pin(program); }
void Job::pin(std::string placed_plan) { state_->hold_to(std::move(placed_plan)); }

bool is_pinned_plan(std::string_view json) { return pinning::claims_to_be_document(json); }

std::optional<ProgramText> pinned_program(std::string_view json) {
  return pinning::read_source(pinning::read_document(json));
}

}  // namespace dalang
