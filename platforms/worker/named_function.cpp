#include "named_function.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "dalang/text.h"
#include "dalang/worker/message_head.h"
#include "function_session.h"

namespace dalang::worker {
namespace {

/// Nothing is known of the worker's language. These lie between a compiled one's and Python's.
constexpr double kStartMs = 100;
constexpr double kRowNs = 100;

Program program_named(const std::string& name, const Configuration& settings) {
  constexpr std::string_view kCommand = ".command";
  std::vector<std::string> names;
  for (const std::string& key : settings.keys_after("workers.")) {
    if (const size_t dot = key.find('.'); key.substr(dot) == kCommand) names.push_back(key.substr(0, dot));
  }
  if (std::ranges::count(names, name) == 0) {
    throw QueryError(fmt::format(R"(there is no worker "{0}".{1} The setting workers.{0}.command would define it.)",
                                 printable(name), did_you_mean(name, names)));
  }
  Program program{.name = name, .command = settings.command("workers." + name + ".command"), .start_ms = kStartMs};
  const auto list = [&](const std::string& key) {
    const bool is_set = std::ranges::count(settings.keys_after("workers." + name + "."), key) > 0;
    return is_set ? settings.command("workers." + name + "." + key) : std::vector<std::string>();
  };
  program.cluster_command = list("cluster_command");
  program.files = list("files");
  const std::string prefix = "workers." + name + ".environment.";
  for (const std::string& variable : settings.keys_after(prefix)) {
    program.environment[variable] = settings.text(prefix + variable);
  }
  return program;
}

/// As in SQL, case is ignored, but an exact match wins.
size_t position_of(const std::string& name, const std::vector<Field>& fields) {
  std::vector<std::string> names;
  for (const Field& field : fields) names.push_back(field.name);
  auto found = std::ranges::find(names, name);
  if (found == names.end()) found = std::ranges::find(names, to_lower(name), to_lower);
  if (found != names.end()) return found - names.begin();
  throw QueryError(fmt::format(R"(its input has no column "{}".{})", printable(name), did_you_mean(name, names)));
}

std::vector<std::vector<size_t>> fields_read(const std::vector<std::vector<Field>>& inputs,
                                             const Arguments& arguments) {
  std::vector<std::vector<size_t>> reads;
  for (const auto& fields : inputs) {
    std::vector<size_t>& positions = reads.emplace_back(fields.size());
    std::iota(positions.begin(), positions.end(), 0);
  }
  if (!arguments.contains("columns")) return reads;
  reads[0].clear();
  for (const std::string& name : arguments.texts("columns")) {
    const size_t position = position_of(name, inputs[0]);
    if (std::ranges::count(reads[0], position) > 0) {
      throw QueryError(fmt::format(R"(the argument "columns" has "{}" twice.)", printable(name)));
    }
    reads[0].push_back(position);
  }
  if (reads[0].empty()) throw QueryError(R"(the argument "columns" must not be empty.)");
  return reads;
}

void check_result(const std::vector<Field>& fields, const std::string& function) {
  if (fields.empty()) throw QueryError(fmt::format("the result of {} has no columns.", printable(function)));
  std::set<std::string> seen;
  for (const Field& field : fields) {
    if (!field.name.empty() && is_utf8(field.name) && seen.insert(to_lower(field.name)).second) continue;
    throw QueryError(fmt::format(R"(each column in the result of {} needs a name of its own, which "{}" is not.)",
                                 printable(function), printable(field.name)));
  }
}

/// The function may be a filter, or give many rows for each.
Cardinality unknown_rows(const std::vector<Cardinality>& inputs) {
  constexpr double kSpread = 10;
  const Cardinality& input = inputs[0];
  return {input.expected, input.low / kSpread, input.high * kSpread, std::min(input.confidence, 0.5)};
}

/// Names are kept for the operator, so that an option of a later release cannot take a function's argument.
Arguments function_arguments(Arguments arguments) {
  for (const char* key : {"worker", "function", "columns", "holds_rows", "volatile"}) arguments.erase(key);
  for (const auto& [name, value] : arguments) {
    if (!name.starts_with("worker_")) continue;
    throw QueryError(fmt::format(R"(the argument "{}" needs another name: those that start with worker_ are reserved.)",
                                 printable(name)));
  }
  return arguments;
}

CustomOperator make(Session& own, const std::vector<std::vector<Field>>& inputs, const Arguments& arguments) {
  auto& session = dynamic_cast<FunctionSession&>(own);
  const std::string& name = arguments.text("function");
  if (name.empty()) throw QueryError(R"(the argument "function" must not be empty.)");
  const auto is_set = [&](const char* key) { return arguments.contains(key) && arguments.flag(key); };

  Function function;
  function.program = std::make_shared<const Program>(program_named(arguments.text("worker"), session.job().settings));
  function.call = {
      .name = name, .label = name, .arguments = function_arguments(arguments), .broadcasts = inputs.size() - 1};
  function.cost_ns = kRowNs;
  function.gives_from_nothing = is_set("holds_rows");

  CustomOperator op{.name = "worker",
                    .detail = function.program->name + "." + name,
                    .reads = fields_read(inputs, arguments),
                    .estimate = unknown_rows,
                    .order = is_set("holds_rows") ? CustomOperator::Order::None : CustomOperator::Order::Kept,
                    .is_volatile = is_set("volatile")};
  if (!function.call.arguments.empty()) op.detail += " " + arguments_text(function.call.arguments);
  for (size_t input = 0; input < inputs.size(); ++input) {
    std::vector<Field>& fields = function.inputs.emplace_back();
    for (const size_t position : op.reads[input]) {
      fields.push_back({inputs[input][position].name, inputs[input][position].type});
    }
  }
  op.fields = session.result_fields(function);
  check_result(op.fields, name);
  op.add(std::move(function));
  return op;
}

}  // namespace

OperatorKind named_function_operator() {
  return {.name = "worker", .inputs = 1, .takes_more_inputs = true, .make_in_session = make};
}

}  // namespace dalang::worker
