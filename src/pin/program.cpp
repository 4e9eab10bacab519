#include "pin/program.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/text.h"
#include "optimizer/rewrite/rules.h"
#include "pin/values.h"
#include "program/json/format.h"
#include "program/json/syntax.h"
#include "program/operators.h"
#include "program/steps.h"
#include "sql/lexer.h"
#include "sql/parameters.h"

namespace dalang::pinning {
namespace {

std::vector<StepPtr> results_of(const PinnedJob& job) {
  std::vector<StepPtr> results;
  results.reserve(job.sinks.size());
  for (const auto& sink : job.sinks) results.push_back(sink.rows.step);
  return results;
}

std::vector<Token> tokens_of(const Step& step) {
  std::vector<Token> tokens = step.op == "table" ? tokenize(step.arguments.text("name")) : std::vector<Token>();
  for (const auto& text : sql_texts(step)) std::ranges::move(tokenize(text), std::back_inserter(tokens));
  return tokens;
}

/// The program's steps, and those of the views whose names it has.
struct Reach {
  explicit Reach(const PinnedJob& job) : steps(steps::in_order(results_of(job))) {
    for (size_t i = 0; i < steps.size() && !job.views.empty(); ++i) {
      for (const Token& token : tokens_of(*steps[i])) {
        const auto view = job.views.find(to_lower(token.text));
        if (!token.is_name() || view == job.views.end() || std::ranges::count(views, &view->second) > 0) continue;
        views.push_back(&view->second);
        std::ranges::copy(steps::in_order({view->second.query}), std::back_inserter(steps));
      }
    }
  }

  std::vector<const Step*> steps;
  std::vector<const SqlView*> views;
};

Json argument_json(const Argument& argument) { return Json::parse(plans::argument_json(argument, 0)); }

Json without_blanks(const std::string& sql) {
  std::vector<Token> tokens = tokenize(sql);
  while (!tokens.empty() && tokens.back().is(';')) tokens.pop_back();
  Json words = Json::array();
  for (const Token& token : tokens) words.push_back(sql.substr(token.start, token.end - token.start));
  return words;
}

class StepDescriber {
 public:
  Json describe(const Step& step) {
    const Hints& hints = step.hints;
    Json json = {{"op", step.op}, {"hints", Json::array({hints.platforms, hints.selectivity.value_or(-1)})}};
    for (const auto& input : step.inputs) json["inputs"].push_back(position(*input));
    if (step.custom) json["function"] = step.custom->name;
    const std::vector<std::string> texts = sql_texts(step);
    for (const auto& [name, value] : step.arguments) {
      const bool is_value = is_builtin_operator(step.op) && (name == "parameter_names" || name == "parameter_values");
      if (is_value || value == Argument::List()) continue;
      // A loop's id is drawn anew whenever a program is built.
      const bool is_loop = (step.op == "loop" && name == "id") || (plans::is_loop_state(step) && name == "loop");
      json["arguments"][name] = is_loop ? Json(loop_number(step.arguments.integer(name))) : describe(value, texts);
    }
    positions_.emplace(&step, positions_.size());
    return json;
  }

  size_t position(const Step& step) const { return positions_.at(&step); }

 private:
  size_t loop_number(int64_t id) { return loops_.emplace(id, loops_.size()).first->second; }

  static Json describe(const Argument& value, const std::vector<std::string>& sql) {
    if (const auto* list = std::get_if<Argument::List>(&value.value()); list != nullptr && !sql.empty()) {
      Json items = Json::array();
      for (const auto& item : *list) items.push_back(describe(item, sql));
      return items;
    }
    const auto* text = std::get_if<std::string>(&value.value());
    return text != nullptr && std::ranges::count(sql, *text) > 0 ? without_blanks(*text) : argument_json(value);
  }

  std::unordered_map<const Step*, size_t> positions_;
  std::map<int64_t, size_t> loops_;
};

/// Without the values of its parameters, which each run must give.
Json as_json_plan(const std::vector<Sink>& sinks) {
  try {
    Json plan = Json::parse(plan_json(sinks));
    for (Json& op : plan["operators"]) op.erase("parameters");
    return plan;
  } catch (const UsageError&) {
    return nullptr;
  }
}

}  // namespace

Json steps_json(const PinnedJob& job) {
  const Reach reach(job);
  StepDescriber describer;
  Json digests = Json::array();
  for (const Step* step : reach.steps) digests.push_back(digest(describer.describe(*step)));
  for (const SqlView* view : reach.views) digests.push_back(digest(Json::array({view->name, view->columns})));
  Json results = Json::array();
  for (const auto& step : results_of(job)) results.push_back(describer.position(*step));
  digests.push_back(digest(results));
  return digests;
}

Json parameters_json(const PinnedJob& job) {
  Json values = Json::object();
  for (const Step* step : Reach(job).steps) {
    if (sql_texts(*step).empty()) continue;
    const Arguments given = steps::parameters_of(*step);
    for (const Token& token : tokens_of(*step)) {
      const Argument* value = token.kind == Token::Kind::Parameter ? find_parameter(given, token.text) : nullptr;
      if (value == nullptr) continue;
      // Two steps may each have their own value for a name.
      const Json json = argument_json(*value);
      std::string name = token.text;
      while (values.value(name, json) != json) name += '\'';
      values[name] = json;
    }
  }
  return values;
}

bool tells_the_time(const Plan& plan) {
  // With this rule off, the time is all that the pass asks for.
  bool asked = false;
  OptimizerOptions options;
  options.disabled_rules = {"simplify_expressions"};
  options.evaluate_constants = [&](const Exprs& exprs) {
    asked = true;
    return std::vector<Value>(exprs.size());
  };
  Plan copy = plan;
  simplify_expressions(copy, options);
  return asked;
}

std::string inline_rows_digest(const Plan& plan) {
  std::multiset<std::string> texts;
  for (const auto& node : post_order(plan.root)) {
    if (!node->is<Values>()) continue;
    for_each_expr(node->op, [&](const ExprPtr& expr) {
      any_part(*expr, [&](const Expr& part) {
        if (const auto* text = part.constant<std::string>()) texts.insert(*text);
        return false;
      });
    });
  }
  return digest(texts);
}

ProgramParts parts_of(const PinnedJob& job) {
  ProgramParts parts;
  const auto add = [&](const std::shared_ptr<const CustomOperator>& function) {
    if (function && std::ranges::count(parts.functions, function) == 0) parts.functions.push_back(function);
  };
  // The order of the steps is the user's, while that of the plan may change with the release.
  for (const Step* step : steps::in_order(results_of(job))) add(step->custom);
  for (const auto& node : post_order(job.program.plan.root)) {
    if (const auto* extension = node->as<Extension>()) add(extension->op);
    const auto* scan = node->as<Scan>();
    if (scan != nullptr && !parts.number_of(*scan->table)) parts.tables.push_back(scan->table);
  }
  return parts;
}

Json functions_json(const Functions& functions) {
  Json list = Json::array();
  for (const auto& function : functions) {
    Json types = Json::array();
    for (const auto& field : function->fields) types.push_back(type_json(field.type));
    list.push_back({{"name", function->name}, {"gives", std::move(types)}, {"reads", function->reads}});
  }
  return list;
}

Json source_json(const PinnedJob& job, const std::optional<ProgramText>& source) {
  if (source && source->kind == ProgramText::Kind::Sql) return {{"sql", lines_json(source->text)}};
  if (source) return {{"plan", plans::parse_strictly(source->text, plans::kMostDepth)}};
  const Reach reach(job);
  const auto is_cpp = [](const Step* step) { return step->custom || step->type != nullptr; };
  if (!job.sinks_tell_all || !reach.views.empty() || std::ranges::any_of(reach.steps, is_cpp)) return nullptr;
  if (Json plan = as_json_plan(job.sinks); !plan.is_null()) return {{"plan", std::move(plan)}};
  const Step& first = *reach.steps[0];
  const bool is_query = reach.steps.size() == 1 && job.sinks.size() == 1 && first.op == "sql";
  return is_query ? Json{{"sql", lines_json(first.arguments.text("text"))}} : Json();
}

std::optional<ProgramText> read_source(const Json& document) {
  std::optional<ProgramText> source;
  reading("its program", [&] {
    const Json& program = document.at("program");
    if (program.contains("plan")) {
      source = {ProgramText::Kind::Plan, program["plan"].dump()};
    } else if (!program.is_null()) {
      source = {ProgramText::Kind::Sql, join(program.at("sql").get<std::vector<std::string>>(), "\n")};
    }
  });
  return source;
}

}  // namespace dalang::pinning
