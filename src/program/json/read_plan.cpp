#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <nlohmann/json.hpp>

#include "context/context_state.h"
#include "dalang/context.h"
#include "dalang/text.h"
#include "program/cache.h"
#include "program/clauses.h"
#include "program/input_order.h"
#include "program/json/format.h"
#include "program/json/object_reader.h"
#include "program/json/syntax.h"
#include "program/operators.h"
#include "program/steps.h"
#include "sql/file_arguments.h"
#include "sql/parameters.h"

namespace dalang {
namespace plans {
namespace {

/// Runs `read`, and says where its error is.
template <class Read>
void at(const std::string& place, const Read& read) {
  try {
    read();
  } catch (const QueryError& error) {
    throw QueryError(fmt::format("{}: {}", place, error.what()));
  }
}

std::string shown(const std::string& id) { return '"' + printable(id) + '"'; }

/// Those of steps::loop() count upwards, so the two never meet in a job.
int64_t new_loop_id() {
  static std::atomic<int64_t> last = 0;
  return --last;
}

Hints read_hints(const ObjectReader& json) {
  json.allow_only({"name", "platforms", "selectivity", "cost_ns"});
  Hints hints{.platforms = json.names("platforms")};
  if (json.has("name")) hints.name = json.name("name");
  if (json.has("selectivity")) hints.selectivity = json.number("selectivity");
  if (json.has("cost_ns")) hints.cost_ns = json.number("cost_ns");
  return hints;
}

bool has_computed_path(const ObjectReader& json) { return json.has_object("path") && json.object("path").has("sql"); }

Arguments read_arguments(const ObjectReader& json, const std::string& op) {
  std::vector<std::string_view> keys(kOperatorKeys.begin(), kOperatorKeys.end());
  if (op == "loop") keys.emplace_back("next");
  if (has_computed_path(json)) keys.emplace_back("path");
  Arguments arguments = json.values_but(keys);
  for (auto& [name, value] : json.values("arguments")) {
    if (!arguments.emplace(name, std::move(value)).second)
      throw QueryError(fmt::format("the argument {} is there twice.", shown(name)));
  }
  // Steps keep these among their arguments, but plans have other forms for them.
  for (const std::string name : {"parameter_names", "parameter_values", "id"}) {
    if (is_builtin_operator(op) && arguments.contains(name))
      throw QueryError(fmt::format("there is no argument {}.", shown(name)));
  }
  return arguments;
}

template <class Enum, size_t N>
Enum read_choice(const ObjectReader& json, const std::string& key, const std::array<std::string_view, N>& choices) {
  const std::string given = json.name(key);
  const auto* found = std::ranges::find(choices, given);
  if (found != choices.end()) return static_cast<Enum>(found - choices.begin());
  throw QueryError(fmt::format("{} must be one of {}, not {}.", shown(key),
                               join({choices.begin(), choices.end()}, ", "), shown(given)));
}

/// `path` is that of the sink, if it has one.
decltype(Sink::target) read_target(const ObjectReader& json, const std::string& path, const Output& otherwise) {
  if (json.has("path") && json.has("table")) throw QueryError(R"(give "path" or "table", not both.)");
  if (json.has("mode") && !json.has("table")) throw QueryError(R"("mode" needs a "table".)");
  if (json.has("format") && !json.has("path"))
    throw QueryError(R"("format" needs a "path". Without one, use --format.)");
  if (json.has("options") && !json.has("path"))
    throw QueryError(R"("options" needs a "path". Without one, use --output-option.)");
  const auto mode = json.has("mode") ? read_choice<WriteMode>(json, "mode", kModeNames) : WriteMode::Create;
  if (json.has("keys") && mode != WriteMode::Upsert) throw QueryError(R"("keys" needs the "mode" upsert.)");
  if (json.has("table")) return TableTarget{json.name("table"), mode, json.names("keys")};
  if (!json.has("path")) return otherwise;
  const auto format = json.has("format") ? read_choice<Format>(json, "format", kFormatNames) : format_of(path);
  if (!format)
    throw QueryError(fmt::format(R"(the extension of {} does not tell its format. Give "format".)", shown(path)));
  return Output{.format = *format, .path = path, .options = json.values("options")};
}

void check_version(const ObjectReader& plan) {
  if (!plan.has("version")) throw QueryError(fmt::format(R"("version" is missing. Add "version": {}.)", kVersion));
  const int64_t version = plan.integer("version");
  if (version > kVersion) {
    throw QueryError(fmt::format("its version is {}, but dalang {} reads only up to {}. Upgrade dalang.", version,
                                 dalang::version(), kVersion));
  }
  if (version < 1) throw QueryError(fmt::format("there is no version {}.", version));
}

class PlanReader {
 public:
  PlanReader(const std::shared_ptr<ContextState>& context, const Arguments& parameters)
      : context_(context), parameters_(parameters) {}

  std::vector<Sink> read(const nlohmann::json& json, const Output& output) {
    const ObjectReader plan(json, "a plan");
    at("the plan", [&] {
      check_version(plan);  // First, since a later version may have other keys.
      plan.allow_only({"version", "parameters", "operators", "sinks"});
      defaults_ = plan.values("parameters");
      plan.list("operators");
      if (plan.list("sinks").empty()) throw QueryError("it has no sinks, so it would do nothing.");
    });
    for (const auto& entry : plan.list("operators")) declare(entry);
    build_steps();

    std::vector<Sink> sinks;
    for (const auto& entry : plan.list("sinks")) {
      at(fmt::format("sink {}", sinks.size() + 1), [&] { sinks.push_back(read_sink(entry, output)); });
    }
    if (const auto clash = find_clash(sinks)) throw QueryError(*clash);

    std::vector<StepPtr> roots;
    roots.reserve(sinks.size());
    for (const auto& sink : sinks) roots.push_back(sink.rows.step);
    check_reach(roots);
    roots = steps::bind(steps::bind(roots, parameters_), defaults_);
    for (size_t i = 0; i < sinks.size(); ++i) sinks[i].rows.step = roots[i];
    return sinks;
  }

 private:
  struct Operator {
    ObjectReader json;
    std::string id;
    std::string op;
    int64_t loop_id = 0;  ///< If it is a loop.
    std::vector<size_t> inputs;
    StepPtr step;

    std::string place() const { return "operator " + shown(id); }
  };

  void declare(const nlohmann::json& entry) {
    at(fmt::format("operator {}", operators_.size() + 1), [&] {
      const ObjectReader json(entry, "it");
      const std::string id = json.name("id");
      if (!positions_.emplace(id, operators_.size()).second)
        throw QueryError(fmt::format("the id {} is taken.", shown(id)));
      operators_.push_back({json, id});
    });
    Operator& added = operators_.back();
    at(added.place(), [&] { added.op = added.json.name("op"); });
    if (added.op == "loop") added.loop_id = new_loop_id();
  }

  size_t position_of(const std::string& id) const {
    if (const auto found = positions_.find(id); found != positions_.end()) return found->second;
    std::vector<std::string> ids;
    ids.reserve(operators_.size());
    for (const auto& other : operators_) ids.push_back(other.id);
    throw QueryError(fmt::format("no operator has the id {}.{}", shown(id), did_you_mean(id, ids)));
  }

  void link(Operator& entry) const {
    std::vector<std::string> ids = entry.json.names("inputs");
    if (entry.op == "loop") {
      const auto next = entry.json.names("next");
      if (ids.empty() || next.size() != ids.size())
        throw QueryError(R"("inputs" and "next" must both have an id for each variable.)");
      ids.insert(ids.end(), next.begin(), next.end());
    }
    for (const auto& id : ids) entry.inputs.push_back(position_of(id));
  }

  void build_steps() {
    std::vector<std::vector<size_t>> inputs;
    for (auto& entry : operators_) {
      at(entry.place(), [&] { link(entry); });
      inputs.push_back(entry.inputs);
    }
    const InputOrder sorted = inputs_first(inputs);
    if (!sorted.cycle.empty()) {
      throw QueryError(fmt::format("{}: it reads its own rows: {}. To repeat, use a loop.",
                                   operators_[sorted.cycle[0]].place(),
                                   cycle_text(sorted.cycle, [&](size_t i) { return shown(operators_[i].id); })));
    }
    for (const size_t position : sorted.order) {
      Operator& entry = operators_[position];
      at(entry.place(), [&] { entry.step = steps::make(read_step(entry)); });
    }
  }

  Step read_step(const Operator& entry) const {
    Step step{.op = entry.op, .arguments = read_arguments(entry.json, entry.op), .id = entry.id};
    if (has_computed_path(entry.json)) step.arguments["path"] = computed_path(entry.json);
    for (const size_t input : entry.inputs) step.inputs.push_back(operators_[input].step);
    if (entry.json.has("hints")) step.hints = read_hints(entry.json.object("hints"));
    if (step.op == "cache") step.cache = std::make_shared<Cache>();
    if (step.op == "loop") step.arguments["id"] = entry.loop_id;
    if (is_loop_state(step)) tie_to_loop(step);
    check_step(step, context_->plugins);

    if (has_computed_path(entry.json)) return step;
    Arguments own = entry.json.values("parameters");
    if (!own.empty() && sql_texts(step).empty()) throw QueryError(R"(it has no SQL, so it takes no "parameters".)");
    for (auto& [name, value] : own) {
      if (const Argument* given = find_parameter(parameters_, name)) value = *given;
    }
    steps::set_parameters(step, own);
    return step;
  }

  void tie_to_loop(Step& step) const {
    const Operator& loop = operators_[position_of(step.arguments.text("loop"))];
    if (loop.op != "loop") throw QueryError(fmt::format("{} is not a loop.", loop.place()));
    step.arguments["loop"] = loop.loop_id;
    if (step.op != "variable") return;
    step.arguments.emplace("index", 0);
    if (const int64_t index = step.arguments.integer("index"); index >= std::ssize(loop.inputs) / 2) {
      throw QueryError(fmt::format("the loop {} has no variable at the index {}.", shown(loop.id), index));
    }
  }

  Sink read_sink(const nlohmann::json& entry, const Output& output) const {
    const ObjectReader json(entry, "it");
    json.allow_only({"input", "path", "format", "options", "table", "mode", "keys"});
    const std::string path = has_computed_path(json) ? computed_path(json) : json.has("path") ? json.name("path") : "";
    return {{context_, operators_[position_of(json.name("input"))].step}, read_target(json, path, output)};
  }

  /// The value of `"path": {"sql": ...}`.
  std::string computed_path(const ObjectReader& json) const {
    const ObjectReader path = json.object("path");
    path.allow_only({"sql"});
    Arguments values = parameters_;
    for (const Arguments& defaults : {json.values("parameters"), defaults_}) {
      for (const auto& [name, value] : defaults) {
        if (find_parameter(values, name) == nullptr) values.emplace(name, value);
      }
    }
    const QueryText text(enclosed(path.name("sql")), QueryText::Author::Program);
    const auto connection = context_->database->connect(context_->definitions.scope().settings.text("time_zone"), {});
    return evaluate_path(text, 0, text.tokens().size(), values, *connection);
  }

  /// Every operator must lead to a sink, and a loop's state only by way of that loop.
  void check_reach(const std::vector<StepPtr>& roots) const {
    const auto loops = enclosing_loops(steps::in_order(roots));
    for (const auto& root : roots) {
      if (loops.at(root.get()).empty()) continue;
      const auto loop = std::ranges::find(operators_, *loops.at(root.get()).begin(), &Operator::loop_id);
      throw QueryError(fmt::format(
          R"(operator {}: it depends on the state of the loop {}, which can leave that loop only through "next".)",
          shown(root->id), shown(loop->id)));
    }
    for (const auto& entry : operators_) {
      if (!loops.contains(entry.step.get())) throw QueryError(entry.place() + ": its rows reach no sink.");
    }
  }

  const std::shared_ptr<ContextState>& context_;
  const Arguments& parameters_;
  Arguments defaults_;  ///< The plan's own values for parameters.
  std::vector<Operator> operators_;
  std::map<std::string, size_t> positions_;  ///< By id.
};

}  // namespace
}  // namespace plans

std::vector<Sink> Context::read_plan(std::string_view json, const Arguments& parameters, const Output& output) const {
  return plans::PlanReader(state_, parameters).read(plans::parse_strictly(json, plans::kMostDepth), output);
}

}  // namespace dalang
