#include "program/sql_operators.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/error.h"
#include "dalang/text.h"
#include "program/clauses.h"

namespace dalang {
namespace {

using Clause = std::string (*)(std::string_view);

std::vector<std::string> clauses(const Step& step, std::string_view argument, Clause clause) {
  std::vector<std::string> all;
  if (!step.arguments.contains(argument)) return all;
  for (const auto& text : step.arguments.texts(argument)) all.push_back(clause(text));
  return all;
}

std::string select(const std::vector<std::string>& items) {
  return fmt::format("SELECT {} FROM {}", join(items, ", "), input_name(0));
}

std::string filter_query(const std::string& condition) {
  return select({"*"}) + (calls_window(condition) ? " QUALIFY " : " WHERE ") + condition_clause(condition);
}

std::string aggregate_query(const Step& step) {
  std::vector<std::string> items = clauses(step, "groups", select_item);
  std::vector<std::string> positions;
  while (positions.size() < items.size()) positions.push_back(std::to_string(positions.size() + 1));
  std::ranges::move(clauses(step, "aggregates", select_item), std::back_inserter(items));
  return select(items) + " GROUP BY " + (positions.empty() ? "()" : join(positions, ", "));
}

std::string join_query(const Step& step) {
  const Arguments& arguments = step.arguments;
  std::string query = fmt::format("FROM {} AS l {} JOIN {} AS r", input_name(0),
                                  arguments.contains("kind") ? arguments.text("kind") : "inner", input_name(1));
  if (arguments.contains("condition")) query += " ON " + condition_clause(arguments.text("condition"));
  if (arguments.contains("using")) query += " USING (" + join(clauses(step, "using", quote_name), ", ") + ")";
  return query;
}

std::string set_query(const Step& step) {
  const bool all = step.op == "union" || (step.arguments.contains("all") && step.arguments.flag("all"));
  std::vector<std::string> branches;
  while (branches.size() < step.inputs.size()) branches.push_back("FROM " + input_name(branches.size()));
  return join(branches, fmt::format(" {} {}", step.op == "difference" ? "EXCEPT" : step.op, all ? "ALL " : ""));
}

auto called(const std::string& name) {
  return [&name](const Column& column) { return equals_ignoring_case(column.name, name); };
}

/// Each column after the first `old` replaces the old ones of its name, if there are any.
Relation replace_columns(const Relation& all, size_t old) {
  const auto first_new = all.columns.begin() + static_cast<ptrdiff_t>(old);
  Relation result{all.node, {all.columns.begin(), first_new}};
  for (auto column = first_new; column != all.columns.end(); ++column) {
    const auto same_name = called(column->name);
    if (std::any_of(first_new, column, same_name)) {
      throw QueryError(fmt::format("two expressions are called \"{}\".", printable(column->name)));
    }
    const auto replaced = std::ranges::find_if(result.columns, same_name);
    if (replaced == result.columns.end()) {
      result.columns.push_back(*column);
    } else {
      *replaced = *column;
    }
  }
  return result;
}

/// Adds `_right` to the columns after the first `left` whose names the left input has too.
Relation distinguish_sides(Relation joined, size_t left) {
  auto& columns = joined.columns;
  const auto first_right = columns.begin() + static_cast<ptrdiff_t>(left);
  for (auto column = first_right; column != columns.end(); ++column) {
    std::string name = column->name;
    if (std::none_of(columns.begin(), first_right, called(name))) continue;
    while (std::ranges::any_of(columns, called(name))) name += "_right";
    column->name = std::move(name);
  }
  return joined;
}

}  // namespace

std::string input_name(size_t input) { return fmt::format("dalang_rows_{}", input + 1); }

Relation lower_through_sql(const Step& step, const std::vector<Relation>& inputs,
                           const std::function<Relation(const std::string& query)>& bind) {
  const std::string& op = step.op;
  if (op == "select") return bind(select(clauses(step, "expressions", select_item)));
  if (op == "filter") return bind(filter_query(step.arguments.text("condition")));
  if (op == "aggregate") return bind(aggregate_query(step));
  if (op == "sort") return bind(select({"*"}) + " ORDER BY " + join(clauses(step, "keys", sort_key), ", "));
  if (op == "join") return distinguish_sides(bind(join_query(step)), inputs[0].columns.size());
  if (op == "union" || op == "intersect" || op == "difference") return bind(set_query(step));
  if (op != "with_columns") throw InternalError("no query stands for the operator " + op);
  std::vector<std::string> items = clauses(step, "expressions", select_item);
  items.insert(items.begin(), "*");
  return replace_columns(bind(select(items)), inputs[0].columns.size());
}

}  // namespace dalang
