#include "sql/lower_bindings.h"

#include <algorithm>

#include "sql/lower_expression.h"

namespace dalang {
namespace {

/// What DuckDB calls each column of an operator's output: a table's number and a place in that table.
using ColumnNames = std::vector<std::pair<uint64_t, uint64_t>>;

void resolve_expressions(Json& json, const ColumnNames& input) {
  if (!json.is_structured()) return;
  if (!json.is_object() || text_of(json, "expression_class") != "BOUND_COLUMN_REF") {
    for (auto& child : json) resolve_expressions(child, input);
    return;
  }
  const Json& binding = json.at("binding");
  const auto found = std::ranges::find(
      input, std::pair(binding.at("table_index").get<uint64_t>(), binding.at("column_index").get<uint64_t>()));
  if (found == input.end()) throw NotLowered("this argument of a table function");
  json["expression_class"] = json["type"] = "BOUND_REF";
  json["index"] = found - input.begin();
}

ColumnNames output_names(const Json& op, const std::vector<ColumnNames>& inputs, const ColumnNames& all_inputs) {
  const std::string_view type = text_of(op, "type");
  ColumnNames names;
  const auto add = [&](const char* table, size_t count) {
    for (size_t i = 0; i < count; ++i) names.emplace_back(op.at(table).get<uint64_t>(), i);
  };
  if (type == "LOGICAL_MATERIALIZED_CTE") return inputs.at(1);
  if (type == "LOGICAL_GET") {
    add("table_index", std::max<size_t>(op.at("column_indexes").size(), 1));
    for (const auto& index : op.at("projected_input")) names.push_back(all_inputs.at(index.get<size_t>()));
  } else if (type == "LOGICAL_AGGREGATE_AND_GROUP_BY") {
    add("group_index", op.at("groups").size());
    add("aggregate_index", op.at("expressions").size());
    add("groupings_index", op.at("grouping_functions").size());
  } else if (type == "LOGICAL_PROJECTION") {
    add("table_index", op.at("expressions").size());
  } else if (op.contains("column_count")) {
    add("table_index", op["column_count"].get<size_t>());
  } else if (op.contains("table_index")) {
    add("table_index", op.value("chunk_types", op.value("expr_types", Json::array({nullptr}))).size());
  } else {
    // The others pass on their inputs' columns. Only DuckDB's optimizer would make them drop some.
    const std::string_view kind = text_of(op, "join_type");
    names = kind == "MARK" || kind == "SEMI" || kind == "ANTI" ? inputs.at(0) : all_inputs;
    if (kind == "MARK") add("mark_index", 1);
    if (type == "LOGICAL_WINDOW") add("window_index", op.at("expressions").size());
    if (type == "LOGICAL_UNNEST") add("unnest_index", op.at("expressions").size());
  }
  return names;
}

ColumnNames resolve_operator(Json& op) {
  std::vector<ColumnNames> inputs;
  ColumnNames all;
  for (auto& child : op.at("children")) {
    inputs.push_back(resolve_operator(child));
    all.insert(all.end(), inputs.back().begin(), inputs.back().end());
  }
  // The right side of a join's comparison counts within the right input. All else counts from the left input on.
  if (op.contains("conditions")) {
    for (auto& condition : op["conditions"]) resolve_expressions(condition.at("right"), inputs.at(1));
  }
  for (auto member = op.begin(); member != op.end(); ++member) {
    if (member.key() != "children") resolve_expressions(*member, all);
  }
  return output_names(op, inputs, all);
}

}  // namespace

Json with_positions(Json op) {
  resolve_operator(op);
  return op;
}

}  // namespace dalang
