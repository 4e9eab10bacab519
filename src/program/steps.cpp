#include "program/steps.h"

#include <fmt/format.h>

#include <atomic>
#include <unordered_set>

#include "dalang/error.h"
#include "program/cache.h"
#include "program/operators.h"

namespace dalang::steps {
namespace {

/// Deleting a step lets go of its inputs, which then wait here for their turn.
void destroy(const Step* step) {
  thread_local std::vector<const Step*>* waiting = nullptr;
  if (waiting != nullptr) return waiting->push_back(step);
  std::vector<const Step*> steps = {step};
  waiting = &steps;
  while (!steps.empty()) {
    const Step* next = steps.back();
    steps.pop_back();
    delete next;
  }
  waiting = nullptr;
}

thread_local std::vector<Flow> iterations_being_built;

/// Lasts while a loop's body is built.
class OpenLoop {
 public:
  explicit OpenLoop(const Flow& iteration) { iterations_being_built.push_back(iteration); }
  OpenLoop(const OpenLoop&) = delete;
  OpenLoop& operator=(const OpenLoop&) = delete;
  ~OpenLoop() { iterations_being_built.pop_back(); }
};

void check(const Flow& flow) {
  if (!flow.step) throw UsageError("a table or a dataset was used after it was moved from");
}

}  // namespace

StepPtr make(Step step) {
  if (step.op == "cache" && !step.cache) step.cache = std::make_shared<Cache>();
  return {new Step(std::move(step)), destroy};
}

std::vector<const Step*> in_order(const std::vector<StepPtr>& roots) {
  std::vector<const Step*> order;
  std::unordered_set<const Step*> seen;
  std::vector<std::pair<const Step*, size_t>> path;  // Each with its next input.
  const auto enter = [&](const StepPtr& step) {
    if (seen.insert(step.get()).second) path.emplace_back(step.get(), 0);
  };
  for (const auto& root : roots) {
    for (enter(root); !path.empty();) {
      auto& [step, next] = path.back();
      if (next < step->inputs.size()) {
        enter(step->inputs[next++]);
      } else {
        order.push_back(step);
        path.pop_back();
      }
    }
  }
  return order;
}

Flow add(Step step, const std::vector<Flow>& inputs) {
  if (inputs.empty()) throw UsageError("an operator needs an input here");
  for (const auto& input : inputs) {
    check(input);
    if (input.context != inputs[0].context) throw UsageError("tables and datasets of different contexts cannot meet");
    step.inputs.push_back(input.step);
  }
  return {inputs[0].context, make(std::move(step))};
}

Flow hint(const Flow& flow, const Hints& hints) {
  check(flow);
  if (const auto fault = hints_fault(hints)) throw UsageError(*fault);
  Step step = *flow.step;
  if (!hints.name.empty()) step.hints.name = hints.name;
  if (!hints.platforms.empty()) step.hints.platforms = hints.platforms;
  if (hints.selectivity) step.hints.selectivity = hints.selectivity;
  if (hints.cost_ns) step.hints.cost_ns = hints.cost_ns;
  return {flow.context, make(std::move(step))};
}

Flow cast(const Flow& flow, const ElementType& type) { return add({.op = "cast", .type = &type}, {flow}); }

Flow cache(const Flow& flow) { return add({.op = "cache"}, {flow}); }

Flow loop(const LoopSpec& spec) {
  if (spec.initial.empty()) throw UsageError("a loop needs a variable");
  if (!spec.iterations && !spec.guard) throw UsageError("a loop needs a number of iterations or a condition");
  if (spec.iterations.value_or(0) < 0) throw UsageError(fmt::format("a loop cannot run {} times", *spec.iterations));
  if (spec.guard.value_or(0) >= spec.initial.size()) throw UsageError("a loop's guard must be one of its variables");

  static std::atomic<int64_t> last_id = 0;
  const int64_t id = ++last_id;
  const auto& context = spec.initial[0].context;
  std::vector<Flow> variables;
  for (size_t i = 0; i < spec.initial.size(); ++i) {
    variables.push_back({context, make({.op = "variable", .arguments = {{"loop", id}, {"index", i}}})});
  }
  const Flow iteration{context, make({.op = "iteration", .arguments = {{"loop", id}}})};
  const OpenLoop open(iteration);
  const std::vector<Flow> next = spec.body(variables, iteration);
  if (next.size() != variables.size()) {
    throw UsageError(
        fmt::format("a loop has {} variables, but its body gave {} values", variables.size(), next.size()));
  }

  Step step{.op = "loop", .arguments = {{"id", id}}};
  if (spec.iterations) step.arguments["iterations"] = *spec.iterations;
  if (spec.guard) step.arguments["guard"] = *spec.guard;
  std::vector<Flow> inputs = spec.initial;
  inputs.insert(inputs.end(), next.begin(), next.end());
  return add(std::move(step), inputs);
}

std::vector<Flow> open_iterations() { return iterations_being_built; }

}  // namespace dalang::steps
