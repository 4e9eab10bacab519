#include "learning/cost_fit.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

namespace dalang {
namespace {

constexpr size_t kFewestRuns = 8;
constexpr size_t kFewestQueries = 5;
constexpr size_t kFolds = 4;
constexpr int kIterations = 40;

/// Added to both times before they are compared, so that the jitter of short stages does not count.
constexpr double kJitterMs = 1;
/// Errors are logarithms of ratios. One beyond this pulls no harder than one at it.
constexpr double kOutlier = 0.3;
/// The pull of a factor towards its usual value, in stages.
constexpr double kPrior = 0.3;
constexpr double kMostFactor = 20;
/// A query that ran often counts as this many runs.
constexpr double kMostRepeats = 3;

// What "clearly better" is: a share of the formulas' error, an error, and a number of standard errors.
constexpr double kLeastRelativeGain = 0.2;
constexpr double kLeastGain = 0.05;
constexpr double kLeastSignificance = 2.5;

constexpr WorkFigures kFormulas = {1, 1, 1, 1, 1, 1, 1, 1, 1};

struct TimedStage {
  const StageTiming* timing;
  size_t query;  ///< From 0.
  double weight;
};

struct Evidence {
  std::vector<TimedStage> stages;
  size_t runs = 0;
  size_t queries = 0;
};

Evidence evidence_on(uint64_t platform, const std::vector<RunRecord>& runs) {
  Evidence evidence;
  std::map<uint64_t, size_t> queries;
  std::vector<double> repeats;
  for (const auto& run : runs) {
    if (std::ranges::count(run.timings, platform, &StageTiming::platform) == 0) continue;
    const size_t query = queries.emplace(run.query, queries.size()).first->second;
    repeats.resize(queries.size());
    ++repeats[query];
    ++evidence.runs;
    for (const auto& stage : run.timings) {
      if (stage.platform == platform && stage.weight > 0) evidence.stages.push_back({&stage, query, stage.weight});
    }
  }
  for (auto& stage : evidence.stages) stage.weight *= std::min(1.0, kMostRepeats / repeats[stage.query]);
  evidence.queries = queries.size();
  return evidence;
}

double predicted_ms(const StageTiming& stage, const WorkFigures& factors) {
  return std::inner_product(factors.begin(), factors.end(), stage.work_ms.begin(), kJitterMs);
}

double error_of(const StageTiming& stage, double predicted) {
  return std::log(predicted / (stage.busy_ms + kJitterMs));
}

/// The others wait for the link as well.
bool is_processor_work(size_t work) {
  return work != static_cast<size_t>(Work::Start) && work != static_cast<size_t>(Work::Fetch) &&
         work != static_cast<size_t>(Work::Send);
}

/// The logarithm of the factor that the processor's kinds of work have in common. Where all that was seen is slow, a
/// kind that was never chosen must not look fast beside it. The formulas have one vote, as has each kind with evidence.
double common_slowness(const WorkFigures& factors, const WorkFigures& support) {
  double sum = 0;
  double votes = 1;
  for (size_t work = 0; work < factors.size(); ++work) {
    const double vote = is_processor_work(work) ? support[work] / (support[work] + kPrior) : 0;
    sum += vote * std::log(factors[work]);
    votes += vote;
  }
  return sum / votes;
}

/// Minimizes Huber's loss over the factors' logarithms, which keeps them positive. Each step gives each kind of work
/// the part of a stage's error that is its share of the prediction. As the shares add up to 1 at most, none overshoots.
WorkFigures fit(const std::vector<TimedStage>& stages) {
  WorkFigures factors = kFormulas;
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    WorkFigures blame{};
    WorkFigures support{};
    for (const auto& [timing, query, weight] : stages) {
      const double predicted = predicted_ms(*timing, factors);
      const double error = error_of(*timing, predicted);
      const double trust = weight * kOutlier / std::max(std::abs(error), kOutlier);
      for (size_t work = 0; work < factors.size(); ++work) {
        const double share = trust * factors[work] * timing->work_ms[work] / predicted;
        blame[work] += share * error;
        support[work] += share;
      }
    }
    const double common = common_slowness(factors, support);
    for (size_t work = 0; work < factors.size(); ++work) {
      const double unusual = std::log(factors[work]) - (is_processor_work(work) ? common : 0);
      const double step = (blame[work] + kPrior * unusual) / (support[work] + kPrior);
      factors[work] = std::clamp(factors[work] * std::exp(-step), 1 / kMostFactor, kMostFactor);
    }
  }
  return factors;
}

/// All runs of a query are held out together: predicting a query from its own earlier runs proves nothing of others.
bool predicts_better(const Evidence& evidence) {
  std::vector<double> gains(evidence.queries);
  std::vector<double> errors(evidence.queries);
  std::vector<double> weights(evidence.queries);
  for (size_t fold = 0; fold < kFolds; ++fold) {
    std::vector<TimedStage> others = evidence.stages;
    std::erase_if(others, [&](const TimedStage& stage) { return stage.query % kFolds == fold; });
    const WorkFigures factors = fit(others);
    for (const auto& [timing, query, weight] : evidence.stages) {
      if (query % kFolds != fold) continue;
      const double before = std::abs(error_of(*timing, predicted_ms(*timing, kFormulas)));
      gains[query] += weight * (before - std::abs(error_of(*timing, predicted_ms(*timing, factors))));
      errors[query] += weight * before;
      weights[query] += weight;
    }
  }
  const auto count = static_cast<double>(evidence.queries);
  double gain = 0;
  double squares = 0;
  double error = 0;
  for (size_t query = 0; query < evidence.queries; ++query) {
    if (weights[query] == 0) continue;
    gain += gains[query] / weights[query] / count;
    squares += std::pow(gains[query] / weights[query], 2) / count;
    error += errors[query] / weights[query] / count;
  }
  const double standard_error = std::sqrt(std::max(squares - gain * gain, 0.0) / (count - 1));
  return gain >= std::max({kLeastRelativeGain * error, kLeastGain, kLeastSignificance * standard_error});
}

}  // namespace

std::vector<FittedCosts> refit_costs(std::vector<FittedCosts> model, const std::vector<RunRecord>& runs, int64_t now) {
  std::erase_if(model, [&](const FittedCosts& fitted) { return now - fitted.time > kModelLifeSeconds; });
  std::set<uint64_t> platforms;
  for (const auto& run : runs) {
    for (const auto& stage : run.timings) platforms.insert(stage.platform);
  }
  for (const uint64_t platform : platforms) {
    const Evidence evidence = evidence_on(platform, runs);
    if (evidence.runs < kFewestRuns || evidence.queries < kFewestQueries) continue;
    std::erase_if(model, [&](const FittedCosts& fitted) { return fitted.platform == platform; });
    if (!predicts_better(evidence)) continue;
    model.insert(model.begin(), {platform, now, static_cast<int64_t>(evidence.runs), fit(evidence.stages)});
  }
  model.resize(std::min(model.size(), kMostFittedPlatforms));
  return model;
}

}  // namespace dalang
