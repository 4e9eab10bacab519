#include "program/survey.h"

#include <fmt/format.h>

#include "dalang/text.h"
#include "program/operators.h"
#include "program/steps.h"

namespace dalang {
namespace {

constexpr size_t kLongestChain = 1000;

std::string label(const Step& step) {
  if (!step.id.empty()) return "\"" + printable(step.id) + "\"";
  if (!step.hints.name.empty()) return "\"" + printable(step.hints.name) + "\"";
  return printable(step.custom ? step.custom->name : step.op);
}

}  // namespace

StepError::StepError(const Step& step, const QueryError& cause)
    : QueryError(fmt::format("in {}: {}", label(step), cause.what())) {}

std::unordered_map<const Step*, StepFacts> survey(const std::vector<StepPtr>& results,
                                                  const std::vector<Plugin>& plugins) {
  std::unordered_map<const Step*, StepFacts> all;
  for (const Step* step : steps::in_order(results)) {
    try {
      check_step(*step, plugins);
    } catch (const QueryError& error) {
      throw StepError(*step, error);
    }
    StepFacts& facts = all[step];
    if (step->cache) facts.cached = step->cache->contents();
    if (facts.cached) continue;
    if (step->op == "variable" || step->op == "iteration") facts.loops.insert(step->arguments.integer("loop"));
    for (size_t i = 0; i < step->inputs.size(); ++i) {
      const StepFacts& input = all.at(step->inputs[i].get());
      std::set<int64_t> loops = input.loops;
      if (step->op == "loop" && i >= step->inputs.size() / 2) loops.erase(step->arguments.integer("id"));
      facts.loops.merge(loops);
      facts.depth = std::max(facts.depth, input.depth + 1);
    }
  }
  for (const auto& result : results) {
    const size_t depth = all.at(result.get()).depth;
    if (depth <= kLongestChain) continue;
    throw QueryError(fmt::format(
        "the program has a chain of {} operators, and at most {} can be planned. Use a loop, such as repeat(), or "
        "cache() a part and run that first.",
        depth, kLongestChain));
  }
  return all;
}

}  // namespace dalang
