#include "optimizer/replan/recorded_answers.h"

#include <algorithm>

#include "dalang/plan/custom.h"
#include "optimizer/estimate/profile.h"

namespace dalang {
namespace {

using Probed = std::vector<std::optional<Cardinality>>;

void record_statistics(OptimizerOptions& asking, OptimizerOptions& replaying) {
  const auto notes = std::make_shared<std::map<TablePtr, TableStatistics>>();
  asking.statistics = [notes, ask = std::move(asking.statistics)](const std::vector<TableUse>& uses) {
    std::vector<TableStatistics> answers = ask(uses);
    for (size_t i = 0; i < uses.size(); ++i) (*notes)[uses[i].table] = answers.at(i);
    return answers;
  };
  replaying.statistics = [notes](const std::vector<TableUse>& uses) {
    std::vector<TableStatistics> answers;
    answers.reserve(uses.size());
    for (const TableUse& use : uses) answers.push_back(notes->at(use.table));
    return answers;
  };
}

/// Placing copies a scan, but shares its filters.
void record_probes(OptimizerOptions& asking, OptimizerOptions& replaying) {
  const auto notes = std::make_shared<std::map<std::pair<TablePtr, Exprs>, std::optional<Cardinality>>>();
  asking.probe = [notes, ask = std::move(asking.probe)](const std::vector<FilterProbe>& probes) {
    Probed answers = ask(probes);
    for (size_t i = 0; i < probes.size(); ++i)
      (*notes)[{probes[i].scan->table, probes[i].scan->filters}] = answers.at(i);
    return answers;
  };
  replaying.probe = [notes](const std::vector<FilterProbe>& probes) {
    Probed answers;
    for (const FilterProbe& probe : probes) {
      const auto found = notes->find({probe.scan->table, probe.scan->filters});
      answers.push_back(found != notes->end() ? found->second : std::nullopt);
    }
    return answers;
  };
}

void record_trials(OptimizerOptions& asking, OptimizerOptions& replaying) {
  struct Trial {
    Observation seen;
    double input_rows = 0;
  };
  const auto notes = std::make_shared<std::map<std::shared_ptr<const CustomOperator>, Trial>>();
  asking.try_function = [notes, ask = std::move(asking.try_function)](const NodePtr& node, const Cardinality& input) {
    return ((*notes)[node->as<Extension>()->op] = {ask(node, input), input.expected}).seen;
  };
  replaying.try_function = [notes](const NodePtr& node, const Cardinality& input) {
    const auto found = notes->find(node->as<Extension>()->op);
    if (found == notes->end()) return Observation();
    Observation seen = found->second.seen;
    if (seen.rows)
      seen.rows = *seen.rows * Cardinality::exact(input.expected / std::max(found->second.input_rows, 1.0));
    return seen;
  };
}

}  // namespace

OptimizerOptions record_answers(OptimizerOptions& options) {
  OptimizerOptions replaying = options;
  record_statistics(options, replaying);
  if (options.probe) record_probes(options, replaying);
  if (options.try_function) record_trials(options, replaying);
  return replaying;
}

}  // namespace dalang
