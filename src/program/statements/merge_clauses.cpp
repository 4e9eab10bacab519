#include "program/statements/merge_clauses.h"

#include "dalang/text.h"
#include "program/statements/new_rows.h"
#include "sql/references.h"

namespace dalang {
namespace {

bool is_join(const SqlPart& part) {
  return part.contains({"join"}) && !part.contains({"select", "from", "values", "pivot", "unpivot"});
}

/// What DuckDB calls a file, a call or a subquery that has no alias.
std::string own_name(const SqlPart& source) {
  if (source.starts_with("(") || source[0].kind == Token::Kind::Parameter) return "unnamed_subquery";
  const bool is_path = source[0].kind == Token::Kind::String;
  return TableReference{.kind = is_path ? TableName::Kind::Path : TableName::Kind::Call, .parts = {source[0].text}}
      .own_name();
}

}  // namespace

MergeSource::MergeSource(const SqlPart& part) : sql(part.sql()) {
  if (is_join(part.unwrapped())) {
    sql = "(" + part.unwrapped().sql() + ")";
    return;
  }
  SqlPart rest = part;
  const std::vector<std::string> parts = rest.take_dotted_name();
  if (parts.empty() && !rest.starts_with("(")) rest.take(1);
  is_named_table = !rest.take_group() && !parts.empty();
  if (rest.empty() && is_named_table) {
    // A file's name in double quotes is called by its stem.
    const TableReference reference = whole_reference(QueryText(part.shown())).value();
    name = reference.own_name();
    qualifier = reference.kind == TableName::Kind::Name ? sql : quote_name(name);
  } else if (rest.empty()) {
    name = own_name(part);
    qualifier = quote_name(name);
    sql += " AS " + qualifier;
  } else {
    rest.accept("as");
    const SqlPart alias = rest.take(1);
    rest.take_group();
    if (!rest.empty() || alias.starts_with("pivot") || alias.starts_with("unpivot")) return;
    name = alias[0].text;
    qualifier = quote_name(name);
  }
}

std::string MergeSource::column(const std::string& column_name) const {
  return (qualifier.empty() ? "" : qualifier + ".") + quote_name(column_name);
}

WhenClause::WhenClause(SqlPart rest) : action(rest) {
  if (!rest.accept("matched")) {
    rest.expect("not matched");
    rows = rest.accept("by source") ? Rows::NotInSource : Rows::NotInTarget;
    rest.accept("by target");
  }
  if (rest.accept("and")) refuse_volatile_condition(condition.emplace(rest.take_until({"then"})));
  rest.expect("then");
  action = rest;
  if (rest.accept("insert")) {
    if (rows != Rows::NotInTarget) action.fail("only WHEN NOT MATCHED can insert.");
    read_insert(rest);
  } else if (rest.accept("update")) {
    read_update(rest);
  } else if (rest.accept("delete")) {
    kind = ChangeRows::Action::Kind::Delete;
  } else if (rest.accept("error")) {
    error = "concat('the MERGE met a row for its ERROR action'";
    error += rest.empty() ? ")" : ", ': ', " + rest.sql() + ")";
  } else {
    rest.expect("do nothing");
  }
  if (rows == Rows::NotInSource && copy != Copy::None) action.fail("there is no row of the source here, so write SET.");
}

void WhenClause::read_insert(SqlPart rest) {
  kind = ChangeRows::Action::Kind::Insert;
  if (rest.accept("default values")) return;
  if (const auto names = rest.take_group()) columns = names->split(",");
  if (rest.accept("values")) {
    values = rest.take_group().value().split(",");
  } else {
    copy = rest.starts_with("by name") ? Copy::ByName : Copy::ByPosition;
  }
}

void WhenClause::read_update(SqlPart rest) {
  kind = ChangeRows::Action::Kind::Update;
  if (!rest.accept("set") || rest.starts_with("*")) {
    copy = rest.starts_with("by name") ? Copy::ByName : Copy::ByPosition;
    return;
  }
  for (const auto& [column, value] : read_set_items(rest)) {
    columns.push_back(column);
    values.push_back(value);
  }
}

}  // namespace dalang
