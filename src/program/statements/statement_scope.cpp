#include "program/statements/statement_scope.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "dalang/text.h"
#include "program/steps.h"
#include "sql/file_arguments.h"

namespace dalang {
namespace {

constexpr size_t kMostNameParts = 3;

/// The value that a column has in all rows, as far as the plan's select lists show.
std::optional<Value> constant_of(Column column, const Node* node) {
  for (; node->is<Project>() || node->is<Filter>() || node->is<Sort>() || node->is<Limit>();
       node = node->inputs[0].get()) {
    const auto* project = node->as<Project>();
    if (project == nullptr) continue;
    const auto computed = std::ranges::find(project->computed, column.id, [](auto& each) { return each.column.id; });
    if (computed == project->computed.end()) continue;
    const Expr& expr = *computed->expr;
    if (const auto* literal = expr.as<Literal>()) return literal->value;
    const auto* operand = expr.as<Cast>() != nullptr ? expr.args[0]->as<Literal>() : nullptr;
    if (operand != nullptr && is_null(operand->value)) return Value();
    if (expr.as<ColumnRef>() == nullptr) break;
    column.id = expr.as<ColumnRef>()->id;
  }
  return std::nullopt;
}

void add_column(const SourceTable& table, const std::string& name, const SqlPart& place, std::vector<size_t>& columns) {
  const auto column = find_column(table, name);
  if (!column) {
    std::vector<std::string> names;
    for (const Field& field : table.fields) names.push_back(field.name);
    place.fail(
        printable(fmt::format("{} has no column {}.{}", table.name, quote_name(name), did_you_mean(name, names))));
  }
  if (std::ranges::count(columns, *column) > 0) {
    place.fail(fmt::format("the column {} comes twice.", printable(quote_name(name))));
  }
  columns.push_back(*column);
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace

StatementScope::StatementScope(StepPtr statement, std::shared_ptr<const QueryText> text, const SqlPart& ctes,
                               EmbeddedDatabase& database)
    : statement_(std::move(statement)),
      text_(std::move(text)),
      ctes_(ctes.empty() ? "" : ctes.sql() + " "),
      database_(&database) {}

Arguments StatementScope::parameters() const { return steps::parameters_of(*statement_); }

Argument StatementScope::constant(const SqlPart& part, EmbeddedConnection& connection) const {
  if (part.empty()) part.fail("a value must come here.");
  return evaluate_constant(*text_, part.first(), part.first() + part.size(), parameters(), connection);
}

std::string StatementScope::path(const SqlPart& part, EmbeddedConnection& connection) const {
  if (part.empty()) part.fail("a path must come here.");
  return evaluate_path(*text_, part.first(), part.first() + part.size(), parameters(), connection);
}

StepPtr StatementScope::step(const std::string& query) const {
  auto [sql, origin] = spliced_text(ctes_ + query, text_);
  Step step = *statement_;
  step.arguments["text"] = std::move(sql);
  step.origin = std::move(origin);
  return steps::make(std::move(step));
}

QueryText StatementScope::text_of(const std::string& query) const {
  auto [sql, origin] = spliced_text(query, text_);
  return QueryText(std::move(sql), QueryText::Author::User, std::move(origin));
}

std::vector<BoundColumn> StatementScope::bind(const WrittenTable& table, const std::string& query) const {
  const Plan plan = table.bind(step(query));
  if (plan.outputs.empty()) {
    whole().fail("the columns of a PIVOT without IN depend on the data, so its rows can only make a table or a file.");
  }
  std::vector<BoundColumn> columns;
  for (const Column& column : plan.outputs) {
    columns.push_back({{column.name, column.type}, constant_of(column, plan.root.get())});
  }
  return columns;
}

bool StatementScope::binds(const WrittenTable& table, const std::string& query) const {
  try {
    table.bind(step(query));
    return true;
  } catch (const QueryError&) {
    return false;
  }
}

NamedTarget::NamedTarget(SqlPart& statement) {
  const SqlPart place = statement;
  if (statement.starts_with("only"))
    place.fail("ONLY is not supported. A write reaches all the rows that a query sees.");
  name = statement.take_dotted_name();
  if (name.empty()) place.fail("the name of a table must come here. A file is written with COPY ... TO.");
  if (name.size() > kMostNameParts) place.fail("name the table as source.table or source.schema.table.");
}

void NamedTarget::read_alias(SqlPart part) {
  if (part.empty()) return;
  part.accept("as");
  if (part.size() != 1 || !part[0].is_name()) part.fail("only an alias can follow the table's name.");
  alias = part[0].text;
}

std::string NamedTarget::sql(const WrittenTable& table) const {
  return alias ? table.identified_sql + " AS " + quote_name(*alias) : table.identified_sql;
}

const SourceTable& existing_table(const WrittenTable& table) {
  if (!table.existing) throw table.missing();
  return *table.existing;
}

std::optional<size_t> find_column(const SourceTable& table, const std::string& name) {
  std::vector<size_t> matches;
  for (size_t i = 0; i < table.fields.size(); ++i) {
    if (table.fields[i].name == name) return i;
    if (equals_ignoring_case(table.fields[i].name, name)) matches.push_back(i);
  }
  return matches.size() == 1 ? std::optional(matches[0]) : std::nullopt;
}

std::vector<size_t> columns_named(const SourceTable& table, const std::vector<std::string>& names,
                                  const SqlPart& place) {
  std::vector<size_t> columns;
  for (const std::string& name : names) add_column(table, name, place, columns);
  return columns;
}

std::vector<size_t> columns_named(const SourceTable& table, const std::vector<SqlPart>& names) {
  std::vector<size_t> columns;
  for (const SqlPart& name : names) add_column(table, column_name(name), name, columns);
  return columns;
}

std::vector<size_t> all_columns(const SourceTable& table) {
  std::vector<size_t> columns(table.fields.size());
  std::iota(columns.begin(), columns.end(), size_t{0});
  std::erase_if(columns, [&](size_t column) { return std::ranges::count(table.generated, column) > 0; });
  return columns;
}

std::string column_name(const SqlPart& part) {
  if (part.size() != 1 || !part[0].is_name()) part.fail("the bare name of a column must come here.");
  return part[0].text;
}

void check_value_count(size_t values, size_t columns, const SqlPart& place) {
  if (values == columns) return;
  place.fail(fmt::format("this gives {} for {}.", counted(values, "value"), counted(columns, "column")));
}

WriteRecipe fixed_recipe(StepPtr rows, WriteRecipe::What what) {
  return {std::move(rows), [what = std::move(what)](const std::vector<Field>&) { return what; }};
}

}  // namespace dalang
