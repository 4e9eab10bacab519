// What the readers of all statements that write share. These throw QueryError, with the place.
#pragma once

#include "context/statement_write.h"
#include "dalang/platform/embedded.h"
#include "program/statements/sql_part.h"

namespace dalang {

/// A column of a query.
struct BoundColumn {
  Field field;
  std::optional<Value> constant;  ///< If it is a literal or a parameter.
};

/// Makes queries from the parts of one statement. They have its parameters, its named rows and its CTEs.
class StatementScope {
 public:
  /// `statement` is an `sql` step, whose text starts with `ctes`. `database` must outlive it.
  StatementScope(StepPtr statement, std::shared_ptr<const QueryText> text, const SqlPart& ctes,
                 EmbeddedDatabase& database);

  SqlPart whole() const { return SqlPart(text_); }
  EmbeddedDatabase& database() const { return *database_; }
  Arguments parameters() const;
  /// As evaluate_constant() and evaluate_path().
  Argument constant(const SqlPart& part, EmbeddedConnection& connection) const;
  std::string path(const SqlPart& part, EmbeddedConnection& connection) const;

  StepPtr step(const std::string& query) const;
  /// The text of the query alone, for checks of its syntax.
  QueryText text_of(const std::string& query) const;
  std::vector<BoundColumn> bind(const WrittenTable& table, const std::string& query) const;
  bool binds(const WrittenTable& table, const std::string& query) const;

 private:
  StepPtr statement_;
  std::shared_ptr<const QueryText> text_;
  std::string ctes_;
  EmbeddedDatabase* database_;
};

/// The table that a statement writes.
struct NamedTarget {
  /// Takes its name.
  explicit NamedTarget(SqlPart& statement);
  /// All of the part must be `[AS] alias`, or nothing.
  void read_alias(SqlPart part);
  /// What stands for it in a FROM clause, if the write identifies rows.
  std::string sql(const WrittenTable& table) const;

  std::vector<std::string> name;
  std::optional<std::string> alias;
};

/// Throws if there is no such table.
const SourceTable& existing_table(const WrittenTable& table);

/// Case is ignored, but an exact match wins.
std::optional<size_t> find_column(const SourceTable& table, const std::string& name);
/// The positions of the columns with these names, none of which may come twice. An error points at `place`.
std::vector<size_t> columns_named(const SourceTable& table, const std::vector<std::string>& names,
                                  const SqlPart& place);
/// The same for parts that are each one name.
std::vector<size_t> columns_named(const SourceTable& table, const std::vector<SqlPart>& names);
/// The positions of all its columns that take values.
std::vector<size_t> all_columns(const SourceTable& table);
/// Throws unless the part is one name.
std::string column_name(const SqlPart& part);
/// Throws unless there is a value for each column. An error points at `place`.
void check_value_count(size_t values, size_t columns, const SqlPart& place);

/// A recipe whose request does not depend on the rows' fields.
WriteRecipe fixed_recipe(StepPtr rows, WriteRecipe::What what);

}  // namespace dalang
