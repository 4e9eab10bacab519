// Giving values to the `$name`s of a program's steps.
#include <fmt/format.h>

#include <unordered_map>

#include "dalang/text.h"
#include "program/operators.h"
#include "program/steps.h"
#include "sql/parameters.h"

namespace dalang::steps {
namespace {

std::set<std::string> unbound_in(const Step& step) {
  std::set<std::string> names;
  for (const auto& text : sql_texts(step)) {
    for (const auto& token : tokenize(text)) {
      if (token.kind == Token::Kind::Parameter && !token.text.empty()) names.insert(token.text);
    }
  }
  if (names.empty()) return names;
  const Arguments bound = parameters_of(step);
  std::erase_if(names, [&](const std::string& name) { return find_parameter(bound, name) != nullptr; });
  return names;
}

}  // namespace

Arguments parameters_of(const Step& step) {
  Arguments parameters;
  if (!step.arguments.contains("parameter_names") && !step.arguments.contains("parameter_values")) return parameters;
  const auto names = step.arguments.texts("parameter_names");
  const auto& values = step.arguments.list("parameter_values");
  if (names.size() != values.size()) {
    throw QueryError(R"(the arguments "parameter_names" and "parameter_values" must have the same length.)");
  }
  for (size_t i = 0; i < names.size(); ++i) {
    if (parameters.emplace(names[i], values[i]).second) continue;
    throw QueryError(fmt::format("the parameter ${} has two values.", printable(names[i])));
  }
  return parameters;
}

void set_parameters(Step& step, const Arguments& parameters) {
  if (parameters.empty()) return;
  Argument::List names;
  Argument::List values;
  for (const auto& [name, value] : parameters) {
    names.emplace_back(name);
    values.push_back(value);
  }
  step.arguments["parameter_names"] = names;
  step.arguments["parameter_values"] = values;
}

std::set<std::string> unbound_parameters(const std::vector<StepPtr>& roots) {
  std::set<std::string> names;
  for (const Step* step : in_order(roots)) names.merge(unbound_in(*step));
  return names;
}

std::vector<StepPtr> bind(const std::vector<StepPtr>& roots, const Arguments& parameters) {
  std::unordered_map<const Step*, StepPtr> changed;
  const auto updated = [&](std::vector<StepPtr> steps) {
    for (auto& step : steps) {
      if (const auto found = changed.find(step.get()); found != changed.end()) step = found->second;
    }
    return steps;
  };
  for (const Step* step : in_order(roots)) {
    Arguments added;
    for (const auto& name : unbound_in(*step)) {
      if (const Argument* value = find_parameter(parameters, name)) added[name] = *value;
    }
    std::vector<StepPtr> inputs = updated(step->inputs);
    if (added.empty() && inputs == step->inputs) continue;

    Step copy = *step;
    copy.inputs = std::move(inputs);
    if (!added.empty()) {
      added.merge(parameters_of(*step));
      set_parameters(copy, added);
    }
    // Other values give other rows.
    copy.cache = nullptr;
    changed[step] = make(std::move(copy));
  }
  return updated(roots);
}

}  // namespace dalang::steps
