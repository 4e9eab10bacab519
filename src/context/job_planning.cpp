#include "context/job_planning.h"

#include "context/function_trials.h"
#include "context/objectives.h"
#include "dalang/text.h"
#include "executor/concurrently.h"
#include "learning/cost_profile.h"

namespace dalang {
namespace {

const SourceTable* table_of(const TableUse& use) { return use.table.get(); }
const SourceTable* table_of(const FilterProbe& probe) { return probe.scan->table.get(); }

/// Asks each catalog once, and all at the same time, since each may be a round trip away.
template <class Question, class Answer>
std::vector<Answer> ask_catalogs(const std::vector<Question>& questions, const LoweredProgram& program,
                                 std::vector<Answer> (Catalog::*ask)(const std::vector<Question>&)) {
  std::map<Catalog*, std::vector<size_t>> by_catalog;
  for (size_t i = 0; i < questions.size(); ++i) by_catalog[program.catalogs.at(table_of(questions[i]))].push_back(i);
  const std::vector<std::pair<Catalog*, std::vector<size_t>>> requests(by_catalog.begin(), by_catalog.end());

  std::vector<Answer> all(questions.size());
  concurrently(requests.size(), [&](size_t request) {
    const auto& [catalog, positions] = requests[request];
    std::vector<Question> own;
    for (size_t position : positions) own.push_back(questions[position]);
    auto answers = (catalog->*ask)(own);
    for (size_t i = 0; i < positions.size(); ++i) all[positions[i]] = std::move(answers.at(i));
  });
  return all;
}

}  // namespace

OptimizerOptions optimizer_options(const PlanningTools& tools, Report& report) {
  const Configuration& settings = tools.settings;
  OptimizerOptions options;
  options.platforms = tools.sessions.platforms();
  options.platform_names = tools.sessions.platform_names();
  options.absent_clusters = tools.sessions.absent_clusters();
  for (const auto& plugin : tools.context.plugins) {
    options.mappings.insert(options.mappings.end(), plugin.mappings.begin(), plugin.mappings.end());
  }
  for (auto& rule : split(settings.text("optimizer.disabled_rules"), ','))
    options.disabled_rules.insert(std::move(rule));
  options.budget = settings.count("optimizer.budget");
  options.random_seed = settings.count("optimizer.random_seed");
  options.rank = settings.count("optimizer.rank");

  options.evaluate_constants = [connection = tools.connection](const Exprs& exprs) {
    return evaluate_constants(exprs, connection());
  };
  options.statistics = [&program = tools.program](const std::vector<TableUse>& uses) {
    return ask_catalogs(uses, program, &Catalog::statistics);
  };
  if (settings.flag("optimizer.sampling")) {
    options.probe = [&program = tools.program](const std::vector<FilterProbe>& probes) {
      return ask_catalogs(probes, program, &Catalog::probe);
    };
    allow_function_trials(tools, options);
  }
  apply_cost_profile(settings, options.platforms, report);
  for (const PlatformChoice& choice : options.platforms) choice.platform->note_calibration(choice.calibration);
  options.objective = chosen_objective(tools.context, settings, report);
  return options;
}

}  // namespace dalang
