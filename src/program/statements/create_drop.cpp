#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "dalang/platform/table_write.h"
#include "dalang/text.h"
#include "program/statements/new_rows.h"
#include "program/statements/table_statements.h"
#include "program/statements/value_casts.h"
#include "sql/statement.h"

namespace dalang {
namespace {

constexpr const char* kOnlyKeys =
    "a new table takes only PRIMARY KEY and NOT NULL. Make one that needs more in the database itself.";

/// PostgreSQL's limit for `varchar(n)`.
constexpr size_t kLongestText = size_t{10} << 20;

struct DeclaredColumn {
  std::string name;
  SqlPart type;  ///< Empty if it is that of the query's column.
};

/// The `n` of a type of text such as `VARCHAR(n)`, which DuckDB's own type forgets. 0 if there is none.
size_t declared_length(SqlPart type) {
  type.take_until({"("});
  const auto group = type.take_group();
  if (!group) return 0;
  const std::string digits = group->shown();
  size_t length = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), length);
  if (length == 0 || length > kLongestText) group->fail(fmt::format("a length must be from 1 to {}.", kLongestText));
  return length;
}

class CreateTable {
 public:
  CreateTable(StatementScope scope, SqlPart rest) : scope_(std::move(scope)) {
    if (rest.accept("or replace")) request_.if_exists = CreateRows::IfExists::Replace;
    if (!rest.accept("table")) {
      rest.fail("there are no temporary or unlogged tables. For rows that last as long as the script, CREATE VIEW.");
    }
    if (request_.if_exists == CreateRows::IfExists::Replace && rest.starts_with("if not exists")) {
      rest.fail("give OR REPLACE or IF NOT EXISTS, not both.");
    }
    keeps_existing_ = rest.accept("if not exists");
    name_ = NamedTarget(rest).name;
    if (const auto list = rest.take_group()) read_definitions(*list);
    if (rest.empty() && !columns_.empty()) {
      const auto untyped = std::ranges::find_if(columns_, [](const auto& column) { return column.type.empty(); });
      if (untyped != columns_.end()) untyped->type.fail("the column's type must come here.");
      return;
    }
    if (!rest.accept("as")) rest.fail("AS and a query must come here. A new table takes no options.");
    query_ = rest.take_until({"with data", "with no data"});
    if (query_->empty()) {
      query_ = rest.take(rest.size());  // Its CTE is called `data`.
    } else if (!rest.accept("with data")) {
      is_empty_ = rest.accept("with no data");
    }
    if (query_->empty()) rest.fail("a query must come here.");
    rest.expect_end("the statement must end here.");
  }

  const std::vector<std::string>& name() const { return name_; }

  void check_syntax(EmbeddedConnection& connection) const {
    if (has_types()) query_tree(scope_.text_of(typed_nulls()), connection);
    if (query_) query_tree(scope_.text_of(query_->sql()), connection);
  }

  std::optional<WriteRecipe> recipe(const WrittenTable& table) const {
    if (table.existing && keeps_existing_) return std::nullopt;
    if (table.existing && request_.if_exists == CreateRows::IfExists::Fail) {
      refuse_write(table.name, "it exists already. Write CREATE OR REPLACE TABLE, or CREATE TABLE IF NOT EXISTS.");
    }
    const auto declared = has_types() ? scope_.bind(table, typed_nulls()) : std::vector<BoundColumn>();
    CreateRows request = request_;
    for (size_t i = 0; i < declared.size(); ++i) {
      if (declared[i].field.type == TypeId::Text) request.lengths[i] = declared_length(columns_[i].type);
    }
    if (!query_) return fixed_recipe(scope_.step(typed_nulls() + " WHERE FALSE"), request);
    const std::string rows = columns_.empty() ? query_->sql() : declared_rows(table, declared);
    return fixed_recipe(scope_.step(is_empty_ ? "SELECT * FROM (" + rows + ") WHERE FALSE" : rows), request);
  }

 private:
  void read_definitions(const SqlPart& list) {
    if (list.empty()) list.fail("a table needs a column.");
    for (SqlPart definition : list.split(",")) {
      if (definition.starts_with("constraint")) definition.take(2);
      if (const SqlPart place = definition; definition.accept("primary key")) {
        const auto names = definition.take_group();
        if (!names || names->empty()) definition.fail("the key's columns must come here, in parentheses.");
        std::vector<std::string> key;
        for (const SqlPart& name : names->split(",")) key.push_back(column_name(name));
        set_key(std::move(key), place);
      } else if (definition.find({"unique", "check", "foreign", "like"}) > 0) {
        read_column(definition);
      } else if (definition.empty()) {
        definition.fail("a column must come here.");
      }
      definition.expect_end(kOnlyKeys);
    }
  }

  void read_column(SqlPart& rest) {
    const std::string name = column_name(rest.take(1));
    columns_.push_back({name, rest.take_until({"not", "null", "primary", "default", "unique", "check", "references",
                                               "constraint", "collate", "generated", "as", "using"})});
    while (true) {
      if (rest.starts_with("constraint")) rest.take(2);
      if (const SqlPart place = rest; rest.accept("primary key")) {
        set_key({name}, place);
      } else if (rest.accept("not null")) {
        request_.not_null.push_back(name);
      } else if (!rest.accept("null")) {
        return;
      }
    }
  }

  void set_key(std::vector<std::string> key, const SqlPart& place) {
    if (!request_.primary_key.empty())
      place.fail("a table has one primary key. For two columns, write PRIMARY KEY (a, b).");
    request_.primary_key = std::move(key);
  }

  bool has_types() const {
    return std::ranges::any_of(columns_, [](const DeclaredColumn& column) { return !column.type.empty(); });
  }

  std::string typed_nulls() const {
    std::vector<std::string> items;
    for (const auto& [name, type] : columns_) {
      items.push_back(fmt::format("CAST(NULL AS {}) AS {}", type.empty() ? "INTEGER" : type.sql(), quote_name(name)));
    }
    return "SELECT " + join(items, ", ");
  }

  /// As in DuckDB, the list may name only the first of the query's columns.
  std::string declared_rows(const WrittenTable& table, const std::vector<BoundColumn>& declared) const {
    const auto bound = scope_.bind(table, query_->sql());
    if (bound.size() < columns_.size() || has_types()) check_value_count(bound.size(), columns_.size(), *query_);
    ValueCasts casts(table.name, scope_.database());
    std::vector<std::string> items;
    for (size_t i = 0; i < bound.size(); ++i) {
      const bool is_declared = i < columns_.size();
      const std::string value = is_declared && !columns_[i].type.empty()
                                    ? casts.typed(value_name(i), bound[i], declared[i].field)
                                    : value_name(i);
      items.push_back(value + " AS " + quote_name(is_declared ? columns_[i].name : bound[i].field.name));
    }
    return fmt::format("SELECT {} FROM ({}) AS dalang_rows({})", join(items, ", "), query_->sql(),
                       value_names(bound.size()));
  }

  StatementScope scope_;
  std::vector<std::string> name_;
  CreateRows request_;
  std::vector<DeclaredColumn> columns_;
  std::optional<SqlPart> query_;
  bool keeps_existing_ = false;
  bool is_empty_ = false;
};

}  // namespace

StatementWrite read_create_table(const StatementScope& scope, SqlPart rest, EmbeddedConnection& connection) {
  const CreateTable create(scope, std::move(rest));
  create.check_syntax(connection);
  return {.name = create.name(), .recipe = std::bind_front(&CreateTable::recipe, create)};
}

StatementWrite read_drop_table(SqlPart rest) {
  rest.expect("table");
  const bool may_be_missing = rest.accept("if exists");
  const NamedTarget target(rest);
  if (rest.starts_with("cascade")) rest.fail("CASCADE is not supported. Drop what depends on the table first.");
  rest.accept("restrict");
  rest.expect_end("DROP TABLE takes one name, and nothing more.");
  const auto recipe = [may_be_missing](const WrittenTable& table) -> std::optional<WriteRecipe> {
    if (!table.existing && may_be_missing) return std::nullopt;
    existing_table(table);
    return fixed_recipe(nullptr, DropTable());
  };
  return {.name = target.name, .recipe = recipe};
}

}  // namespace dalang
