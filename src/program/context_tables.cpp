// The members of Context that start a table.
#include <fmt/format.h>

#include "context/context_state.h"
#include "dalang/context.h"
#include "dalang/text.h"
#include "program/steps.h"
#include "sql/listings.h"

namespace dalang {
namespace {

Table make_table(const std::shared_ptr<ContextState>& context, Step step, const std::vector<Flow>& inputs = {}) {
  if (inputs.empty()) return Table(Flow{context, steps::make(std::move(step))});
  Flow flow = steps::add(std::move(step), inputs);
  if (flow.context != context) throw UsageError("a table or a dataset belongs to another context");
  return Table(std::move(flow));
}

/// The table that add_table() gave this name, or null.
StepPtr named_table(ContextState& context, const Token& name) {
  return name.is_name() ? context.definitions.table(name.text) : nullptr;
}

Table read_with_options(const Context& context, const std::string& op, const std::filesystem::path& path,
                        Arguments options) {
  if (!options.emplace("path", path.string()).second) throw UsageError("\"path\" is not an option of " + op);
  return context.apply(op, {}, std::move(options));
}

}  // namespace

Table Context::sql(std::string text, const Bindings& bindings) const {
  Arguments parameters;
  std::vector<std::string> names;
  std::vector<Flow> inputs;
  std::set<std::string> taken;
  for (const auto& [name, value] : bindings) {
    const auto* rows = std::get_if<Flow>(&value);
    const bool is_new = rows != nullptr ? taken.insert(to_lower(name)).second
                                        : parameters.emplace(name, std::get<Argument>(value)).second;
    if (!is_new) throw UsageError(fmt::format("two bindings of a query are called \"{}\"", printable(name)));
    if (rows == nullptr) continue;
    names.push_back(name);
    inputs.push_back(*rows);
  }
  // Only the parser can tell which of these stand for tables. The others are never lowered.
  const auto add = [&](const std::string& name, StepPtr table) {
    if (!table || !taken.insert(to_lower(name)).second) return;
    names.push_back(name);
    inputs.push_back({state_, std::move(table)});
  };
  const std::vector<Token> tokens = tokenize(text);
  if (may_list_tables(tokens)) {
    for (auto& [name, table] : state_->definitions.tables()) add(name, std::move(table));
  }
  for (const auto& token : tokens) add(token.text, named_table(*state_, token));
  Step step{.op = "sql", .arguments = {{"text", std::move(text)}, {"names", names}}};
  steps::set_parameters(step, parameters);
  return make_table(state_, std::move(step), inputs);
}

Table Context::table(std::string name) const {
  if (const auto tokens = tokenize(name); tokens.size() == 1) {
    if (StepPtr table = named_table(*state_, tokens[0])) return Table(Flow{state_, std::move(table)});
  }
  return apply("table", {}, {{"name", std::move(name)}});
}

Table Context::read_csv(const std::filesystem::path& path, const Arguments& options) const {
  return read_with_options(*this, "read_csv", path, options);
}

Table Context::read_xlsx(const std::filesystem::path& path, const Arguments& options) const {
  return read_with_options(*this, "read_xlsx", path, options);
}

Table Context::read_parquet(const std::filesystem::path& path) const {
  return apply("read_parquet", {}, {{"path", path.string()}});
}

Table Context::read_arrow(const std::filesystem::path& path) const {
  return apply("read_arrow", {}, {{"path", path.string()}});
}

Table Context::apply(std::string op, const std::vector<Rows>& inputs, Arguments arguments) const {
  std::vector<Flow> flows;
  for (const auto& input : inputs) flows.push_back(input.flow());
  return make_table(state_, {.op = std::move(op), .arguments = std::move(arguments)}, flows);
}

void Context::add_table(const std::string& name, const Rows& rows) {
  if (name.empty()) throw UsageError("a table's name must not be empty");
  if (rows.flow().context != state_) {
    throw UsageError(fmt::format("the rows for \"{}\" belong to another context", printable(name)));
  }
  state_->definitions.add_table({name, rows.flow().step});
}

}  // namespace dalang
