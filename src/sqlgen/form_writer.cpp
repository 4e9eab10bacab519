// Operators that bring their own SQL, as an SqlForm. That text is a subquery which the writer does not look into.
#include <fmt/format.h>

#include "dalang/native/kernel.h"
#include "dalang/plan/properties.h"
#include "dalang/sqlgen/sql_form.h"
#include "sqlgen/query_writer.h"

namespace dalang {
namespace {

bool is_users_function(const CustomOperator& op) {
  const auto* kernel = op.find<native::Kernel>();
  return kernel != nullptr && kernel->calls_function && op.find<SqlForm>() == nullptr;
}

std::string type_in_form(const Type& type, const CustomOperator& op) {
  return fmt::format("the type {} in the operator {}", type.sql(), op.name);
}

}  // namespace

std::string QueryWriter::form_input(const Extension& extension, const Node& node, size_t index) {
  Select rows = input(node, index);
  if (rows.limit.empty()) rows.order.clear();
  // The form may fail on a row that the input drops, and engines would mix the conditions of the two.
  if (rows.hides_filters || !rows.where.empty() || !rows.having.empty()) seal(rows, node.inputs[index]->columns);
  std::vector<std::string> texts;
  for (const auto& source : extension.sources[index]) {
    const Sql value = dialect_.into_form(expressions_.write(*source, rows.scope), source->type);
    expressions_.require(value.has_value(), type_in_form(source->type, *extension.op));
    texts.push_back(fmt::format("{} AS c{}", value.value_or(""), texts.size()));
  }
  return "(" + rows.text(texts) + ")";
}

Select QueryWriter::select(const Extension& extension, const Node& node) {
  const CustomOperator& op = *extension.op;
  if (is_users_function(op)) expressions_.refuse("it has a C++ function");
  const SqlForm* form = find_sql_form(op, dialect_.kind);
  if (form == nullptr) return not_sql(node);
  // A subquery's rows have no order.
  expressions_.require(!is_ordered(node), fmt::format("the operator {} with its rows in order", op.name));

  std::vector<std::string> inputs;
  for (size_t i = 0; i < node.inputs.size(); ++i) inputs.push_back(form_input(extension, node, i));
  const std::string alias = new_alias();
  // The line break ends a comment that the text may end in.
  Select result{.from = fmt::format("({}\n) AS {}", alone_ ? "" : form->write(inputs), alias), .hides_filters = true};
  for (size_t i = 0; i < extension.columns.size(); ++i) {
    const Column& column = extension.columns[i];
    const Sql value = dialect_.out_of_form(fmt::format("{}.c{}", alias, i), column.type);
    expressions_.require(value.has_value(), type_in_form(column.type, op));
    // The engine may merge the form's expressions into their readers, and any of them may fail.
    result.scope[column.id] = {.sql = {value.value_or("")}, .can_raise = true};
  }
  return op.is_volatile ? fence(std::move(result), node.columns) : result;
}

}  // namespace dalang
