#include "learning/learner.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/text.h"
#include "learning/cost_fit.h"
#include "learning/hashing.h"
#include "learning/recollection.h"
#include "learning/stage_timings.h"
#include "learning/track_record.h"

namespace dalang {
namespace {

using Clock = std::chrono::steady_clock;

RunLog log_in(const Configuration& settings) {
  return {settings.text("state.directory"), settings.bytes("learning.log_size")};
}

int64_t seconds_now() { return std::chrono::system_clock::to_time_t(std::chrono::system_clock::now()); }

void add_once(std::vector<std::string>& lines, const std::string& line) {
  if (std::ranges::count(lines, line) == 0) lines.push_back(line);
}

/// The same for all runs of a query, whatever its constants.
uint64_t query_key(const NodePtr& root, Signatures& signatures) {
  const SignedNode& known = signatures.of(root);
  uint64_t key = known.rows.shape;
  for (const auto& [id, column] : known.columns) key += hash_pair(known.rows.shape, column.shape);
  return key;
}

/// Unlike a signature, it tells all operators and their order apart, and nothing else.
uint64_t outline_of(const NodePtr& root) {
  uint64_t hash = 0;
  for (const NodePtr& node : post_order(root)) {
    const auto* scan = node->as<Scan>();
    hash = hash_pair(hash, stable_hash(scan != nullptr ? scan->table->name : operator_name(node->op)));
  }
  return hash;
}

uint64_t outline_of(const PlacedPlan& plan) {
  uint64_t hash = 0;
  for (const Stage& stage : plan.stages) {
    hash += hash_pair(stable_hash(stage.platform->name()), outline_of(stage.fragment.root));
  }
  return hash;
}

/// The same for jobs that should take the same time. Nothing if that cannot be told, or time is not what counts.
std::optional<uint64_t> job_key(const NodePtr& program, const OptimizerOptions& options, Signatures signatures) {
  if (!program || options.objective || options.rank > 0) return std::nullopt;
  for (const NodePtr& node : post_order(program)) signatures.of(node);
  const SignedNode& known = signatures.of(program);
  if (known.provenance.opaque) return std::nullopt;
  uint64_t key = hash_pair(known.rows.exact, outline_of(program));
  for (const auto& [id, column] : known.columns) key += column.exact;
  if (!options.writing_platform.empty()) key += stable_hash(options.writing_platform);
  for (const PlatformChoice& choice : options.platforms) {
    if (!choice.may_compute || choice.preferred)
      key += hash_pair(stable_hash(choice.identity), choice.preferred ? 1 : 0);
  }
  return key;
}

}  // namespace

class Learner::State {
 public:
  explicit State(const Configuration& settings) : log_(log_in(settings)) {}

  void advise(OptimizerOptions& options, const NodePtr& program) {
    guarded([&] { log_.open(); });
    start_ = Clock::now();
    std::map<std::string, std::string> identities;
    for (const PlatformChoice& choice : options.platforms) identities[choice.platform->name()] = choice.identity;
    guarded([&] {
      if (const auto job = job_key(program, options, {identities, nullptr}))
        track_record_.emplace(log_, *job, run_.time);
    });
    if (failure_) return;
    const bool advises = !track_record_ || track_record_->trusts_advice();
    if (!advises) remarks_.emplace_back("Earlier runs were not used, since they led to a slower plan for this query.");
    for (PlatformChoice& choice : options.platforms) {
      timing_keys_[choice.platform] = timing_key(choice);
      if (advises) correct(choice);
    }
    recollection_.emplace(log_, signatures_.emplace(std::move(identities), program), run_.time, advises);
    options.statistics = [this, fetch = std::move(options.statistics)](const std::vector<TableUse>& uses) {
      std::vector<TableStatistics> statistics = fetch(uses);
      for (size_t i = 0; i < uses.size(); ++i) signatures_->add_table(*uses[i].table, statistics.at(i));
      return statistics;
    };
    options.recall = [this](const NodePtr& node, const Cardinality& guess) {
      Observation seen;
      guarded([&] { seen = recollection_->recall(node, guess); });
      uses_ = recollection_->uses();
      return seen;
    };
  }

  void observe(const OptimizedPlan& plan, std::vector<StageFigures> figures) {
    if (!recollection_) return;
    // The rows of a stage that writes are not counted, and its time is mostly that of storing them. Nor may
    // those be that stayed with a platform.
    for (StageFigures& stage : figures) stage.complete &= !stage.writes && stage.counted;
    if (plan.origins.size() == figures.size()) recollection_->observe(plan, figures);
    if (!first_plan_) first_plan_ = outline_of(plan.placed);
    if (run_.query == 0 && plan.logical) run_.query = query_key(plan.logical, *signatures_);
    std::ranges::move(stage_timings(plan.placed, figures, timing_keys_), std::back_inserter(run_.timings));
  }

  void save(bool finished) {
    if (!recollection_ || !first_plan_) return;
    const std::chrono::duration<double, std::milli> time = Clock::now() - start_;
    if (track_record_) run_.sightings = track_record_->sightings(*first_plan_, time.count(), finished);
    std::ranges::move(recollection_->sightings(), std::back_inserter(run_.sightings));
    // They hold the plan's tables, whose sources the job may close next.
    recollection_.reset();
    signatures_.reset();
    guarded([&] { log_.append(run_); });
  }

  void describe(Report& report) const {
    if (uses_.counts) add_once(report.remarks, "Row counts from earlier runs were used.");
    if (uses_.ratios) add_once(report.remarks, "Estimates were corrected by earlier runs with other constants.");
    if (uses_.calls) add_once(report.remarks, "Function costs from earlier runs were used.");
    for (const auto& remark : remarks_) add_once(report.remarks, remark);
    for (const auto& warning : log_.warnings()) add_once(report.warnings, warning);
    if (!failure_) return;
    add_once(report.warnings,
             fmt::format("the run log is not in use: {}. Set learning.enabled to false to do without it.", *failure_));
  }

 private:
  /// After one failure, the job goes on without the log.
  template <class Action>
  void guarded(const Action& action) {
    if (failure_) return;
    try {
      action();
    } catch (const SourceError& error) {
      failure_ = error.what();
    }
  }

  void correct(PlatformChoice& choice) {
    const FittedCosts* fitted = log_.fitted_costs(timing_keys_.at(choice.platform));
    if (fitted == nullptr || run_.time - fitted->time > kModelLifeSeconds) return;
    for (size_t work = 0; work < fitted->factors.size(); ++work) {
      choice.corrections[static_cast<Work>(work)] = fitted->factors[work];
    }
    remarks_.push_back(fmt::format("The costs of {} were corrected by a model fitted to {} earlier runs.",
                                   printable(choice.platform->name()), fitted->runs));
  }

  RunLog log_;
  RunRecord run_{.time = seconds_now()};
  std::map<const Platform*, uint64_t> timing_keys_;
  std::optional<TrackRecord> track_record_;
  Clock::time_point start_;
  std::optional<uint64_t> first_plan_;  ///< Its outline, once it has run.
  /// From advise() to save().
  std::optional<Signatures> signatures_;
  std::optional<Recollection> recollection_;
  Recollection::Uses uses_;
  std::vector<std::string> remarks_;
  std::optional<std::string> failure_;
};

Learner::Learner(const Configuration& settings) {
  // Random costs must give the same plan for the same seed, and their times would mislead the model.
  const bool learns = settings.flag("learning.enabled") && settings.count("optimizer.random_seed") == 0;
  if (learns && !settings.text("state.directory").empty()) state_ = std::make_unique<State>(settings);
}

Learner::~Learner() = default;

void Learner::advise(OptimizerOptions& options, const NodePtr& program) {
  if (state_) state_->advise(options, program);
}

void Learner::observe(const OptimizedPlan& plan, const std::vector<StageFigures>& figures) {
  if (state_) state_->observe(plan, figures);
}

void Learner::save(bool finished) {
  if (state_) state_->save(finished);
}

void Learner::describe(Report& report) const {
  if (state_) state_->describe(report);
}

void reset_learning(const Configuration& settings) {
  if (!settings.text("state.directory").empty()) log_in(settings).remove();
}

}  // namespace dalang
