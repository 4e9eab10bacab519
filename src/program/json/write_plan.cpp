#include <fmt/format.h>

#include <algorithm>

#include "context/context_state.h"
#include "dalang/platform/elements.h"
#include "dalang/text.h"
#include "program/input_order.h"
#include "program/json/collection.h"
#include "program/json/format.h"
#include "program/json/syntax.h"
#include "program/operators.h"
#include "program/steps.h"

namespace dalang {
namespace plans {
namespace {

/// The plan, its list of operators, an operator, and its `arguments` or `parameters`.
constexpr size_t kDepthOfArguments = 4;

/// An object on one line, with its keys in the order in which they are added.
class Line {
 public:
  Line& add(std::string_view key, const Argument& value) {
    return add_json(key, argument_json(value, kDepthOfArguments));
  }
  /// Leaves out an empty one.
  Line& add_object(std::string_view key, const Line& object) {
    return object.members_.empty() ? *this : add_json(key, object.text());
  }
  std::string text() const { return "{" + join(members_, ", ") + "}"; }

 private:
  Line& add_json(std::string_view key, const std::string& json) {
    if (!is_utf8(key)) throw UsageError("the name of an argument or a parameter is not UTF-8.");
    members_.push_back(argument_json(key, 0) + ": " + json);
    return *this;
  }

  std::vector<std::string> members_;
};

Line hints_line(const Hints& hints) {
  Line line;
  if (!hints.name.empty()) line.add("name", hints.name);
  if (!hints.platforms.empty()) line.add("platforms", hints.platforms);
  if (hints.selectivity) line.add("selectivity", *hints.selectivity);
  if (hints.cost_ns) line.add("cost_ns", *hints.cost_ns);
  return line;
}

std::string operator_line(const std::string& id, const std::string& op, const std::vector<std::string>& inputs,
                          const Arguments& arguments, const Arguments& parameters = {}, const Hints& hints = {}) {
  Line line;
  line.add("id", id).add("op", op);
  if (!inputs.empty()) line.add("inputs", inputs);
  Line clashing;
  for (const auto& [name, value] : arguments)
    (std::ranges::count(kOperatorKeys, name) > 0 ? clashing : line).add(name, value);
  Line values;
  for (const auto& [name, value] : parameters) values.add(name, value);
  return line.add_object("arguments", clashing)
      .add_object("parameters", values)
      .add_object("hints", hints_line(hints))
      .text();
}

std::string sink_line(const Sink& sink, const std::string& input) {
  Line line;
  line.add("input", input);
  if (const auto* table = std::get_if<TableTarget>(&sink.target)) {
    line.add("table", table->name).add("mode", kModeNames.at(static_cast<size_t>(table->mode)));
    if (!table->keys.empty()) line.add("keys", table->keys);
  } else if (const auto& output = std::get<Output>(sink.target); !output.path.empty()) {
    line.add("path", output.path.string()).add("format", kFormatNames.at(static_cast<size_t>(output.format)));
    Line options;
    for (const auto& [name, value] : output.options) options.add(name, value);
    line.add_object("options", options);
  }
  return line.text();
}

std::string name_of(const Step& step) {
  const std::string kind = step.custom ? step.custom->name : step.op;
  const std::string& name = step.hints.name.empty() ? step.id : step.hints.name;
  return printable(name.empty() ? kind : fmt::format("\"{}\" ({})", name, kind));
}

/// Runs `write`, and says which step its error is about.
template <class Write>
void about(const Step& step, const Write& write) {
  try {
    write();
  } catch (const Error& error) {
    throw UsageError(fmt::format("a JSON plan cannot hold the operator {}: {}", name_of(step), error.what()));
  }
}

class PlanWriter {
 public:
  explicit PlanWriter(const std::vector<Sink>& sinks) : sinks_(sinks) {}

  std::string write() {
    check();
    std::vector<size_t> results;
    results.reserve(sinks_.size());
    for (const auto& sink : sinks_) results.push_back(entry_for(*sink.rows.step, {}));
    std::vector<std::vector<size_t>> inputs;
    while (inputs.size() < entries_.size()) inputs.push_back(inputs_of(inputs.size()));

    const std::vector<size_t> order = inputs_first(inputs).order;
    choose_ids(order);
    for (const size_t position : order)
      about(*entries_[position].step, [&] { write_entry(entries_[position], inputs[position]); });
    std::vector<std::string> sink_lines;
    for (size_t i = 0; i < sinks_.size(); ++i) sink_lines.push_back(sink_line(sinks_[i], entries_[results[i]].id));
    return fmt::format("{{\n  \"version\": {},\n  \"operators\": [\n    {}\n  ],\n  \"sinks\": [\n    {}\n  ]\n}}\n",
                       kVersion, join(lines_, ",\n    "), join(sink_lines, ",\n    "));
  }

 private:
  /// The entry of the loop that each id stands for.
  using Scope = std::map<int64_t, size_t>;

  /// Hints and parameters copy a loop's step, but not its body. A variable in a plan belongs to one loop, so such a
  /// body has entries for each copy.
  struct Entry {
    const Step* step;
    Scope scope;
    std::string id;
  };

  void check() {
    if (sinks_.empty()) throw UsageError("a plan needs a sink");
    std::vector<StepPtr> roots;
    for (const auto& sink : sinks_) {
      if (!sink.rows.step) throw UsageError("a sink has no rows");
      if (sink.rows.context != sinks_[0].rows.context) throw UsageError("the sinks belong to different contexts");
      if (std::holds_alternative<Sink::MakeReceiver>(sink.target)) {
        throw UsageError(fmt::format(
            "a JSON plan cannot hold the sink of the operator {}: it is a vector or a callback. Use a file or a table.",
            name_of(*sink.rows.step)));
      }
      roots.push_back(sink.rows.step);
    }
    if (const auto clash = find_clash(sinks_)) throw UsageError(*clash);
    const auto all = steps::in_order(roots);
    for (const Step* step : all) about(*step, [&] { check_step(*step, sinks_[0].rows.context->plugins); });
    loops_ = enclosing_loops(all);
  }

  size_t entry_for(const Step& step, const Scope& around) {
    Scope scope;
    for (const int64_t id : loops_.at(&step)) {
      about(step, [&] {
        if (!around.contains(id)) throw UsageError("it uses a loop's variable outside the body of that loop.");
      });
      scope.emplace(id, around.at(id));
    }
    const auto [found, is_new] = positions_.emplace(std::pair(&step, scope), entries_.size());
    if (is_new) entries_.push_back({&step, std::move(scope)});
    return found->second;
  }

  std::vector<size_t> inputs_of(size_t position) {
    const Step& step = *entries_[position].step;
    Scope scope = entries_[position].scope;
    std::vector<size_t> inputs;
    for (const auto& input : step.inputs) {
      if (step.op == "loop" && inputs.size() == step.inputs.size() / 2) scope[step.arguments.integer("id")] = position;
      inputs.push_back(entry_for(*input, scope));
    }
    return inputs;
  }

  /// The user's names come first, so that made-up ones do not take them.
  void choose_ids(const std::vector<size_t>& order) {
    for (const size_t position : order) {
      const Step& step = *entries_[position].step;
      const std::string& name = step.id.empty() ? step.hints.name : step.id;
      if (!name.empty()) entries_[position].id = new_id(name);
    }
    for (const size_t position : order) {
      Entry& entry = entries_[position];
      if (entry.id.empty()) entry.id = new_id(entry.step->op.empty() ? "values" : entry.step->op);
    }
  }

  std::string new_id(const std::string& wanted) {
    size_t& last = last_suffixes_.emplace(wanted, 1).first->second;
    std::string id = wanted;
    while (!ids_.insert(id).second) id = fmt::format("{}_{}", wanted, ++last);
    return id;
  }

  void write_entry(const Entry& entry, const std::vector<size_t>& input_positions) {
    const Step& step = *entry.step;
    std::vector<std::string> inputs;
    inputs.reserve(input_positions.size());
    for (const size_t input : input_positions) inputs.push_back(entries_[input].id);
    if (step.type != nullptr) return write_cast(entry, inputs);
    if (step.op.empty()) {
      const auto values = collection_as_values(step);
      if (!values)
        throw UsageError("it runs C++ code. Say it with a table's operators, or make it a plugin's operator.");
      return lines_.push_back(operator_line(entry.id, "values", {}, *values, {}, step.hints));
    }

    Arguments arguments = step.arguments;
    Arguments parameters;
    if (is_builtin_operator(step.op)) {
      if (!sql_texts(step).empty()) parameters = steps::parameters_of(step);
      arguments.erase("parameter_names");
      arguments.erase("parameter_values");
    }
    if (step.op == "sql" && inputs.empty()) arguments.erase("names");
    if (is_loop_state(step)) arguments["loop"] = entries_[entry.scope.at(step.arguments.integer("loop"))].id;
    if (step.op == "loop") {
      arguments.erase("id");
      arguments["next"] = std::vector(inputs.begin() + std::ssize(inputs) / 2, inputs.end());
      inputs.resize(inputs.size() / 2);
    }
    lines_.push_back(operator_line(entry.id, step.op, inputs, arguments, parameters, step.hints));
  }

  /// A cast by position keeps its input's names, so those of the type take one more operator.
  void write_cast(const Entry& entry, const std::vector<std::string>& inputs) {
    const Step& step = *entry.step;
    const Arguments columns = typed_columns(*step.type);
    if (step.type->shape == ElementType::Shape::Named) {
      return lines_.push_back(operator_line(entry.id, "cast", inputs, columns, {}, step.hints));
    }
    const std::string converted = new_id(entry.id + "_types");
    lines_.push_back(operator_line(converted, "cast", inputs, {{"types", columns.at("types")}}, {}, step.hints));
    lines_.push_back(operator_line(entry.id, "rename", {converted}, {{"names", columns.at("names")}}));
  }

  const std::vector<Sink>& sinks_;
  std::unordered_map<const Step*, std::set<int64_t>> loops_;
  std::vector<Entry> entries_;
  std::map<std::pair<const Step*, Scope>, size_t> positions_;
  std::set<std::string> ids_;
  std::map<std::string, size_t> last_suffixes_;
  std::vector<std::string> lines_;
};

}  // namespace
}  // namespace plans

std::string plan_json(const std::vector<Sink>& sinks) { return plans::PlanWriter(sinks).write(); }

}  // namespace dalang
