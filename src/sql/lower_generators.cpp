#include "sql/lower_generators.h"

#include <fmt/format.h>

#include <algorithm>

namespace dalang {
namespace {

Lowered constant_rows(const std::vector<Type>& types, std::vector<Exprs> rows, ColumnFactory& columns) {
  Values values{.rows = std::move(rows)};
  for (const auto& type : types) values.columns.push_back(columns.make("value", type));
  const NodePtr node = make_node(std::move(values));
  return {node, make_refs(node->columns)};
}

/// The cell of one column in the row whose number is `number`.
ExprPtr cell_of_row(const std::vector<Exprs>& rows, size_t column, const ExprPtr& number) {
  const ExprPtr& last = rows.back()[column];
  if (std::ranges::all_of(rows, [&](const Exprs& row) { return equal(*row[column], *last); })) return last;
  Exprs branches;
  for (size_t i = 0; i + 1 < rows.size(); ++i) {
    branches.push_back(make_test("=", {number, make_integer(static_cast<int64_t>(i))}));
    branches.push_back(rows[i][column]);
  }
  branches.push_back(last);
  return make_call("case", last->type, std::move(branches));
}

/// The scalar function of the same name gives the same values as a list, but takes a step of zero for no values.
ExprPtr series(const std::string& function, const Exprs& args, const Type& element) {
  const Type type = Type::list(element);
  ExprPtr list = make_call(function, type, args);
  if (args.size() < 3) return list;
  const Type& step = args[2]->type;
  const ExprPtr stands_still =
      make_and({make_test("=", {args[2], step == TypeId::Interval ? make_literal(Interval{}, step) : make_integer(0)}),
                make_test("is_not_null", {args[0]}), make_test("is_not_null", {args[1]})});
  return make_call("case", type,
                   {stands_still, make_failure(fmt::format("the interval of {} cannot be 0", function), type), list});
}

}  // namespace

Lowered lower_values(const Json& values, Lowered input, ColumnFactory& columns) {
  std::vector<Type> types;
  for (const auto& type : values.at("expr_types")) {
    const Type lowered = lower_type(type);
    types.push_back(lowered == TypeId::Null ? TypeId::Int32 : lowered);
  }
  std::vector<Exprs> rows;
  for (const auto& row : values.at("expressions")) {
    Exprs& cells = rows.emplace_back(lower_expressions(row, input.positions));
    for (size_t i = 0; i < cells.size(); ++i) cells[i] = make_cast(cells[i], types.at(i));
  }
  if (text_of(values.at("children").at(0), "type") == "LOGICAL_DUMMY_SCAN") {
    return constant_rows(types, std::move(rows), columns);
  }

  std::vector<Exprs> numbers;
  for (int64_t i = 0; i < std::ssize(rows); ++i) numbers.push_back({make_integer(i)});
  const Lowered numbered = constant_rows({TypeId::Int64}, std::move(numbers), columns);
  if (rows.size() > 1) input.node = make_join(JoinKind::Inner, {}, input.node, numbered.node);
  Exprs cells;
  for (size_t i = 0; i < types.size(); ++i) cells.push_back(cell_of_row(rows, i, numbered.positions[0]));
  input.positions = materialize(input, cells, columns);
  return input;
}

Lowered lower_table_function(const Json& get, Lowered input, ColumnFactory& columns) {
  const std::string name(text_of(get, "name"));
  if (name != "unnest" && name != "range" && name != "generate_series") throw NotLowered("the table function " + name);
  const Type element = lower_type(get.at("returned_types").at(0));
  Exprs args;
  for (const auto& type : get.at("input_table_types")) {
    args.push_back(make_cast(input.positions.at(args.size()), lower_type(type)));
  }
  if (element == TypeId::Null || (name == "unnest" && args.at(0)->type != Type::list(element))) {
    throw NotLowered("UNNEST of " + args.at(0)->type.sql());
  }
  const ExprPtr list = materialize(input, {name == "unnest" ? args[0] : series(name, args, element)}, columns)[0];

  Unnest unnest{{{columns.make(name, element), list}}};
  if (get.at("ordinality_idx") != UINT64_MAX) {
    const Exprs bounds = {make_integer(1), make_call("length", TypeId::Int64, {list})};
    unnest.lists.push_back(
        {columns.make("ordinality", TypeId::Int64), make_call("generate_series", Type::list(TypeId::Int64), bounds)});
  }
  Positions positions;
  for (const auto& column : get.at("column_indexes")) {
    const auto index = column.at("index").get<uint64_t>();
    positions.push_back(index < unnest.lists.size() ? make_ref(unnest.lists[index].column) : nullptr);
  }
  if (positions.empty()) positions.emplace_back();
  for (const auto& index : get.at("projected_input")) positions.push_back(input.positions.at(index.get<size_t>()));
  return {make_node(std::move(unnest), {input.node}), std::move(positions)};
}

}  // namespace dalang
