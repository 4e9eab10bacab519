// Where a query names tables.
#pragma once

#include "dalang/platform/catalog.h"
#include "sql/json.h"
#include "sql/query_text.h"

namespace dalang {

struct TableReference {
  size_t start = 0;
  size_t end = 0;
  TableName::Kind kind = TableName::Kind::Name;
  std::vector<std::string> parts;  ///< The dotted name, the path, or the function's name.
  bool is_parameter = false;       ///< A path, whose part is the parameter's name until it gets its value.
  std::string call;                ///< For a call that reads files, its text with the values of its arguments.
  bool has_alias = false;
  /// It was found without a syntax tree, so it may be something else, and is left alone if no table has the name.
  bool guessed = false;

  bool reads_files() const;
  /// What DuckDB calls its table.
  std::string own_name() const;

  TablePtr table;
  std::string alias;  ///< What the query's columns call it, if it has none of its own.
};

/// From the syntax tree, in the order of the text. Names of CTEs are left out.
std::vector<TableReference> find_references(const Json& statement, const QueryText& text);
/// From the tokens alone, for a statement that DuckDB cannot give as a tree.
std::vector<TableReference> guess_references(const QueryText& text);

/// The one name, path or call that is all of the text, if it is one.
std::optional<TableReference> whole_reference(const QueryText& text);

/// Gives each reference without an alias its table's name as one, and edits columns such as `pg.public.t.id` to match.
void assign_aliases(std::vector<TableReference>& references, QueryText& text);

}  // namespace dalang
