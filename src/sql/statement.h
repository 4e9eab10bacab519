// The kinds of statement, and what each says. These functions throw QueryError, with the place.
#pragma once

#include <variant>

#include "dalang/argument.h"
#include "sql/json.h"
#include "sql/query_text.h"

namespace dalang {

/// Any statement that gives rows.
struct QueryStatement {};

struct CreateViewStatement {
  enum class IfTaken : uint8_t { Fail, Replace, Keep };
  std::string name;
  std::vector<std::string> columns;  ///< New names for the first of the query's.
  std::string query;
  IfTaken if_taken = IfTaken::Fail;
};

struct DropViewStatement {
  std::string name;
  bool if_exists = false;
};

/// SET or RESET.
struct SetStatement {
  std::optional<std::string> key;    ///< Nothing for RESET ALL.
  std::optional<std::string> value;  ///< Nothing puts back the one that the context began with.
};

using StatementForm = std::variant<QueryStatement, CreateViewStatement, DropViewStatement, SetStatement>;

/// If the statement is a write, an assertion or about a transaction: the index of the token that says which.
std::optional<size_t> action_verb(const QueryText& text);
/// For any statement that DuckDB's grammar has.
void check_syntax(const QueryText& text, EmbeddedConnection& connection);

/// For a statement without an action_verb(): checks its syntax, that it is of a kind that can be run, and that its
/// parameters have values.
StatementForm read_statement(const std::string& sql, const Arguments& parameters, EmbeddedConnection& connection);

struct ExplainStatement {
  std::string query;
  bool analyze = false;
  bool as_json = false;
};

/// Nothing if the text does not start with EXPLAIN.
std::optional<ExplainStatement> read_explain(const QueryText& text);

/// DuckDB's syntax tree of a query. It has none for a PIVOT whose columns depend on the data, nor for an
/// UNPIVOT of expressions or `COLUMNS(...)`.
std::optional<Json> query_tree(const QueryText& text, EmbeddedConnection& connection);

/// The position in one of DuckDB's errors.
std::optional<size_t> error_offset(const Json& error);

}  // namespace dalang
