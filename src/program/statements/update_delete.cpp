#include "program/statements/change_query.h"
#include "program/statements/table_statements.h"

namespace dalang {
namespace {

/// The tables after FROM or USING, and the WHERE clause.
struct Picking {
  Picking(SqlPart rest, std::string_view keyword)
      : joins(rest.accept(keyword)), tables(rest.take_until({"where"})), where(std::move(rest)) {}

  std::string from(const std::string& target) const {
    return "FROM " + target + (joins ? ", " + tables.sql() : "") + " " + where.sql();
  }

  bool joins;
  SqlPart tables;
  SqlPart where;
};

}  // namespace

StatementWrite read_update(const StatementScope& scope, SqlPart rest) {
  NamedTarget target(rest);
  target.read_alias(rest.take_until({"set"}));
  rest.expect("set");
  refuse_stars(rest);
  const SqlPart list = rest.take_until({"from", "where"});
  const Picking picking(rest, "from");
  const auto recipe = [=, items = read_set_items(list)](const WrittenTable& table) {
    const RowChange update{.kind = ChangeRows::Action::Kind::Update, .values = values_of(existing_table(table), items)};
    const PickedRows rows{.from = picking.from(target.sql(table)), .changes = {update}};
    return ChangeQuery{.picks = {rows}, .may_repeat = picking.joins || list.mentions("unnest")}.recipe(scope, table);
  };
  return {target.name, true, recipe};
}

StatementWrite read_delete(const StatementScope& scope, SqlPart rest) {
  rest.expect("from");
  NamedTarget target(rest);
  target.read_alias(rest.take_until({"using", "where"}));
  refuse_stars(rest);
  const auto recipe = [=, picking = Picking(rest, "using")](const WrittenTable& table) {
    const PickedRows rows{.from = picking.from(target.sql(table)),
                          .changes = {{ChangeRows::Action::Kind::Delete}},
                          .is_distinct = picking.joins};
    return ChangeQuery{.picks = {rows}}.recipe(scope, table);
  };
  return {target.name, true, recipe};
}

StatementWrite read_truncate(const StatementScope& scope, SqlPart rest) {
  rest.accept("table");
  const NamedTarget target(rest);
  rest.expect_end("TRUNCATE takes one name, and nothing more.");
  const auto recipe = [scope](const WrittenTable& table) {
    existing_table(table);
    return fixed_recipe(scope.step("SELECT TRUE WHERE FALSE"), InsertRows{.replaces = true});
  };
  return {.name = target.name, .recipe = recipe};
}

}  // namespace dalang
