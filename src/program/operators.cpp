#include "program/operators.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "dalang/text.h"
#include "program/clauses.h"
#include "program/steps.h"

namespace dalang {
namespace {

enum class Kind : uint8_t { Flag, Integer, Count, Number, Text, Texts, List, Query, Condition, Items, Keys };
using enum Kind;

constexpr bool kOptional = true;
constexpr size_t kAny = SIZE_MAX;

struct ArgumentSpec {
  std::string name;
  Kind kind;
  bool optional = false;

  bool is_sql() const { return kind >= Query; }
};

struct OperatorSpec {
  size_t fewest_inputs;
  size_t most_inputs;
  std::vector<ArgumentSpec> arguments;
  /// For what the kinds alone do not say.
  void (*check)(const Step&) = nullptr;
};

void require(bool holds, const std::string& message) {
  if (!holds) throw QueryError(message);
}

void require_some(const Step& step, const std::string& name) {
  require(!step.arguments.list(name).empty(), fmt::format("the argument \"{}\" must not be empty.", name));
}

void require_one_of(const Step& step, const std::string& name, const std::vector<std::string>& choices) {
  const std::string& given = step.arguments.text(name);
  require(std::ranges::count(choices, given) > 0,
          fmt::format("the argument \"{}\" must be one of {}, not \"{}\".{}", name, join(choices, ", "),
                      printable(given), did_you_mean(given, choices)));
}

void check_sql(const Step& step) {
  const auto names = step.arguments.contains("names") ? step.arguments.texts("names") : std::vector<std::string>();
  require(names.size() == step.inputs.size(),
          fmt::format("the argument \"names\" must have a name for each of the {} inputs.", step.inputs.size()));
  std::set<std::string> seen;
  for (const auto& name : names) {
    require(seen.insert(to_lower(name)).second, fmt::format("two inputs are called \"{}\".", printable(name)));
  }
}

void check_typed_columns(const Step& step) {
  require_some(step, "types");
  for (const auto& type : step.arguments.texts("types")) enclosed(type);
  require(
      !step.arguments.contains("names") || step.arguments.list("names").size() == step.arguments.list("types").size(),
      "the arguments \"names\" and \"types\" must have the same length.");
}

void check_join(const Step& step) {
  const Arguments& arguments = step.arguments;
  if (arguments.contains("kind")) {
    require_one_of(step, "kind", {"inner", "left", "right", "full", "semi", "anti", "cross"});
  }
  const size_t given = arguments.count("condition") + arguments.count("using");
  if (arguments.contains("kind") && arguments.text("kind") == "cross") {
    require(given == 0, "a cross join takes neither \"condition\" nor \"using\".");
    return;
  }
  require(given == 1, "give one of the arguments \"condition\" and \"using\".");
  if (arguments.contains("using")) require_some(step, "using");
}

void check_aggregate(const Step& step) {
  if (!step.arguments.contains("groups") || step.arguments.list("groups").empty()) require_some(step, "aggregates");
}

void check_cartesian(const Step& step) {
  const auto& flags = step.arguments.list("packed");
  const auto is_flag = [](const Argument& flag) { return std::holds_alternative<bool>(flag.value()); };
  require(flags.size() == 2 && std::ranges::all_of(flags, is_flag),
          "the argument \"packed\" must have true or false for each of the two inputs.");
}

void check_zip_with_id(const Step& step) {
  require(step.arguments.size() == 1, R"(give one of the arguments "packed" and "name".)");
}

void check_sample(const Step& step) {
  require_one_of(step, "method", {"bernoulli", "reservoir", "fixed"});
  const bool by_fraction = step.arguments.text("method") == "bernoulli";
  const auto [needed, other] = by_fraction ? std::pair("fraction", "size") : std::pair("size", "fraction");
  require(step.arguments.contains(needed) && !step.arguments.contains(other),
          fmt::format("this method takes the argument \"{}\", and not \"{}\".", needed, other));
  const double fraction = by_fraction ? step.arguments.number("fraction") : 0;
  require(fraction >= 0 && fraction <= 1, "the argument \"fraction\" must be from 0 to 1.");
}

void check_loop(const Step& step) {
  require(step.inputs.size() % 2 == 0, "it takes a first value and a next value for each variable.");
  const Arguments& arguments = step.arguments;
  require(arguments.contains("iterations") || arguments.contains("guard"),
          "it never ends: give the argument \"iterations\" or \"guard\".");
  require(!arguments.contains("guard") || arguments.integer("guard") < std::ssize(step.inputs) / 2,
          "the argument \"guard\" must be the index of a variable.");
}

const std::map<std::string, OperatorSpec, std::less<>>& builtin_operators() {
  static const std::map<std::string, OperatorSpec, std::less<>> operators = {
      {"sql", {0, kAny, {{"text", Query}, {"names", Texts, kOptional}}, check_sql}},
      {"table", {0, 0, {{"name", Text}}}},
      {"read_csv", {0, 0, {{"path", Text}}}},
      {"read_xlsx", {0, 0, {{"path", Text}}}},
      {"read_parquet", {0, 0, {{"path", Text}}}},
      {"read_arrow", {0, 0, {{"path", Text}}}},
      {"read_text", {0, 0, {{"path", Text}, {"errors", Text, kOptional}}}},
      {"values", {0, 0, {{"names", Texts}, {"types", Texts}, {"rows", List}}, check_typed_columns}},
      {"select", {1, 1, {{"expressions", Items}}, [](const Step& step) { require_some(step, "expressions"); }}},
      {"with_columns", {1, 1, {{"expressions", Items}}}},
      {"drop", {1, 1, {{"names", Texts}}}},
      {"rename", {1, 1, {{"names", Texts}, {"from", Texts, kOptional}}}},
      {"cast", {1, 1, {{"names", Texts, kOptional}, {"types", Texts}}, check_typed_columns}},
      {"filter", {1, 1, {{"condition", Condition}}}},
      {"join",
       {2,
        2,
        {{"kind", Text, kOptional}, {"condition", Condition, kOptional}, {"using", Texts, kOptional}},
        check_join}},
      {"aggregate", {1, 1, {{"groups", Items, kOptional}, {"aggregates", Items}}, check_aggregate}},
      {"sort", {1, 1, {{"keys", Keys}}, [](const Step& step) { require_some(step, "keys"); }}},
      {"limit", {1, 1, {{"count", Count}, {"offset", Count, kOptional}}}},
      {"distinct", {1, 1}},
      {"count", {1, 1}},
      {"cache", {1, 1}},
      {"union", {2, kAny}},
      {"intersect", {2, 2, {{"all", Flag, kOptional}}}},
      {"difference", {2, 2, {{"all", Flag, kOptional}}}},
      {"cartesian", {2, 2, {{"packed", List}}, check_cartesian}},
      {"zip_with_id", {1, 1, {{"packed", Flag, kOptional}, {"name", Text, kOptional}}, check_zip_with_id}},
      {"sample",
       {1,
        kAny,
        {{"method", Text}, {"fraction", Number, kOptional}, {"size", Count, kOptional}, {"seed", Integer, kOptional}},
        check_sample}},
      {"loop", {2, kAny, {{"id", Integer}, {"iterations", Count, kOptional}, {"guard", Count, kOptional}}, check_loop}},
      {"variable", {0, 0, {{"loop", Integer}, {"index", Count}}}},
      {"iteration", {0, 0, {{"loop", Integer}}}},
  };
  return operators;
}

void check_argument(const Arguments& arguments, const ArgumentSpec& spec) {
  const std::string& name = spec.name;
  switch (spec.kind) {
    case Flag:
      arguments.flag(name);
      break;
    case Integer:
      arguments.integer(name);
      break;
    case Count:
      require(arguments.integer(name) >= 0, fmt::format("the argument \"{}\" must not be negative.", name));
      break;
    case Number:
      arguments.number(name);
      break;
    case Text:
    case Query:
      arguments.text(name);
      break;
    case Texts:
      arguments.texts(name);
      break;
    case List:
      arguments.list(name);
      break;
    case Condition:
      condition_clause(arguments.text(name));
      break;
    case Items:
      for (const auto& item : arguments.texts(name)) select_item(item);
      break;
    case Keys:
      for (const auto& key : arguments.texts(name)) sort_key(key);
  }
}

void check_input_count(const Step& step, size_t fewest, size_t most) {
  require(step.inputs.size() >= fewest && step.inputs.size() <= most,
          fmt::format("it takes {}{} input{}, not {}.", fewest, most == kAny ? " or more" : "", most == 1 ? "" : "s",
                      step.inputs.size()));
}

void check_builtin(const Step& step, const OperatorSpec& spec) {
  check_input_count(step, spec.fewest_inputs, spec.most_inputs);
  if (step.type != nullptr) return;
  std::vector<std::string> names;
  for (const auto& argument : spec.arguments) names.push_back(argument.name);
  if (std::ranges::any_of(spec.arguments, &ArgumentSpec::is_sql)) {
    names.insert(names.end(), {"parameter_names", "parameter_values"});
    steps::parameters_of(step);
  }
  // The other arguments of these are their readers' to check.
  if (step.op != "read_csv" && step.op != "read_xlsx") step.arguments.allow_only(names);
  for (const auto& argument : spec.arguments) {
    if (!argument.optional || step.arguments.contains(argument.name)) check_argument(step.arguments, argument);
  }
  if (spec.check != nullptr) spec.check(step);
}

}  // namespace

void check_step(const Step& step, const std::vector<Plugin>& plugins) {
  if (const auto fault = hints_fault(step.hints)) throw QueryError(*fault + ".");
  if (step.custom) return;
  if (const auto found = builtin_operators().find(step.op); found != builtin_operators().end()) {
    return check_builtin(step, found->second);
  }
  if (const auto* kind = plugin_operator(step.op, plugins)) {
    return check_input_count(step, kind->inputs, kind->takes_more_inputs ? kAny : kind->inputs);
  }

  std::vector<std::string> names;
  for (const auto& [name, spec] : builtin_operators()) names.push_back(name);
  for (const auto& plugin : plugins) {
    for (const auto& kind : plugin.operators) names.push_back(kind.name);
  }
  throw QueryError(fmt::format("there is no operator \"{}\".{}", printable(step.op), did_you_mean(step.op, names)));
}

std::optional<std::string> hints_fault(const Hints& hints) {
  for (const auto& [name, value] : {std::pair("selectivity", hints.selectivity), std::pair("cost_ns", hints.cost_ns)}) {
    if (!value || (std::isfinite(*value) && *value >= 0)) continue;
    return fmt::format("the hint {} must be a finite number that is not negative, not {}", name, *value);
  }
  if (std::ranges::count(hints.platforms, "") > 0) return "the hint platforms has an empty name";
  return std::nullopt;
}

bool is_builtin_operator(std::string_view op) { return builtin_operators().contains(op); }

const OperatorKind* plugin_operator(std::string_view op, const std::vector<Plugin>& plugins) {
  for (const auto& plugin : plugins) {
    const auto found = std::ranges::find(plugin.operators, op, &OperatorKind::name);
    if (found != plugin.operators.end()) return &*found;
  }
  return nullptr;
}

std::vector<std::string> sql_texts(const Step& step) {
  std::vector<std::string> texts;
  const auto found = builtin_operators().find(step.op);
  if (found == builtin_operators().end()) return texts;
  for (const auto& argument : found->second.arguments) {
    if (!argument.is_sql() || !step.arguments.contains(argument.name)) continue;
    if (argument.kind == Query || argument.kind == Condition) {
      texts.push_back(step.arguments.text(argument.name));
    } else {
      std::ranges::move(step.arguments.texts(argument.name), std::back_inserter(texts));
    }
  }
  return texts;
}

}  // namespace dalang
