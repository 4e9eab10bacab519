#include "sql/statement.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/text.h"
#include "sql/parameters.h"
#include "sql/script.h"
#include "sql/set_statement.h"
#include "sql/token_reader.h"

namespace dalang {
namespace {

constexpr const char* kNotSupported = "this kind of statement is not supported.";

bool is_any_word(const Token& token, std::string_view words) {
  return std::ranges::any_of(split(words, ' '), [&](const std::string& word) { return token.is_word(word); });
}

/// Takes the words up to and with VIEW, if the statement makes one.
std::optional<CreateViewStatement> accept_create_view(TokenReader& reader) {
  if (!reader.accept({"create"})) return std::nullopt;
  CreateViewStatement view;
  if (reader.accept({"or", "replace"})) view.if_taken = CreateViewStatement::IfTaken::Replace;
  while (reader.peek() != nullptr && is_any_word(*reader.peek(), "local temp temporary")) reader.take();
  return reader.accept({"view"}) ? std::optional(view) : std::nullopt;
}

bool changes_context(const QueryText& text) {
  TokenReader reader(text);
  return is_any_word(text.tokens()[0], "set reset") || reader.accept({"drop", "view"}) || accept_create_view(reader);
}

/// These are told by their first word and never shown, since some hold passwords.
void refuse_other_statements(const QueryText& text) {
  static const std::vector<std::pair<const char*, const char*>> refusals = {
      {"create drop", "only tables and views can be created or dropped. Do the rest in the database itself."},
      {"alter", "ALTER is not supported. Use CREATE OR REPLACE TABLE, or alter the table in the database itself."},
      {"comment import export vacuum analyze checkpoint grant revoke", kNotSupported},
      {"savepoint release", "there are no savepoints. A transaction is committed or undone as a whole."},
      {"attach detach", "sources are attached beforehand, with --attach NAME=TARGET or the settings."},
      {"use", "USE is refused. Name a table with its source, as in source.table."},
      {"install load force pragma call", "statements that reach DuckDB's own settings and extensions are refused."},
      {"prepare execute deallocate", "prepared statements are refused. Write $NAME, and give --param NAME=VALUE."},
  };
  const Token& first = text.tokens()[0];
  if (changes_context(text) || action_verb(text)) {
    throw text.error_without_text(first.start,
                                  "a query is needed here, and this statement gives no rows. It can be run by itself, "
                                  "with Context::execute() or `dalang sql`.");
  }
  if (TokenReader reader(text); reader.accept({"create", "recursive"})) {
    throw text.error_at(reader.taken().start, "write WITH RECURSIVE in the query of a plain view instead.");
  }
  if (first.is_word("explain")) throw text.error_without_text(first.start, "EXPLAIN must start its statement.");
  for (const auto& [words, reason] : refusals) {
    if (is_any_word(first, words)) throw text.error_without_text(first.start, reason);
  }
}

/// DuckDB's parser counts characters, where all else counts bytes.
size_t byte_offset(const std::string& sql, size_t characters) {
  size_t offset = 0;
  for (; offset < sql.size(); ++offset) {
    if ((sql[offset] & 0xC0) != 0x80 && characters-- == 0) break;
  }
  return offset;
}

/// Whether DuckDB parsed a query, and has no tree for it only because of what it unpivots.
bool unpivots_expressions(const Json& tree) {
  return text_of(tree, "error_message").starts_with("Cannot serialize arbitrary expression pivot");
}

bool is_parsed(const Json& tree) {
  return !tree.at("error") || text_of(tree, "error_message").starts_with("Only SELECT") || unpivots_expressions(tree);
}

/// DuckDB's parser refuses `FROM $path`, and any parameter in the source of a PIVOT without IN. They have values by the
/// time that it binds, so they are parsed as names of the same length.
std::string with_parameters_as_names(const QueryText& text, const Json& error) {
  const bool is_pivot = text_of(error, "error_message").starts_with("PIVOT statements with pivot elements");
  std::string sql = text.original();
  const auto& tokens = text.tokens();
  for (size_t i = 1; i < tokens.size(); ++i) {
    if (tokens[i].kind != Token::Kind::Parameter) continue;
    if (is_pivot || is_any_word(tokens[i - 1], "from join using describe summarize pivot unpivot"))
      sql[tokens[i].start] = '_';
  }
  return sql;
}

/// The number of cells in the row whose parenthesis is at `next`, which it moves past the row.
size_t take_row(const std::vector<Token>& tokens, size_t& next) {
  size_t cells = 1;
  int depth = 0;
  do {
    const Token& token = tokens[next++];
    if (token.is('(') || token.is('[') || token.is('{')) ++depth;
    if (token.is(')') || token.is(']') || token.is('}')) --depth;
    if (depth == 1 && token.is(',') && next < tokens.size() && !tokens[next].is(')')) ++cells;
  } while (depth > 0 && next < tokens.size());
  return cells;
}

/// Throws for the first row of a VALUES list that is longer or shorter than those before it. DuckDB gives no place.
void refuse_uneven_rows(const QueryText& text) {
  const auto& tokens = text.tokens();
  for (size_t values = 0; values < tokens.size(); ++values) {
    if (!tokens[values].is_word("values")) continue;
    std::optional<size_t> width;
    for (size_t next = values + 1; next < tokens.size() && tokens[next].is('('); ++next) {
      const size_t start = tokens[next].start;
      const size_t cells = take_row(tokens, next);
      if (width && cells != *width) {
        throw text.error_at(start, fmt::format("the rows of VALUES must be equally long, but this one has {} after {}.",
                                               cells, *width));
      }
      width = cells;
      if (next == tokens.size() || !tokens[next].is(',')) break;
    }
  }
}

/// The syntax tree, or an error that says that the statement is no SELECT.
Json parse(const QueryText& text, EmbeddedConnection& connection) {
  Json tree = serialize(connection, "json_serialize_sql", text.original());
  if (is_parsed(tree)) return tree;
  if (const std::string sql = with_parameters_as_names(text, tree); sql != text.original()) {
    tree = serialize(connection, "json_serialize_sql", sql);
    if (is_parsed(tree)) return tree;
  }
  const std::string message(text_of(tree, "error_message"));
  if (message.starts_with("VALUES lists must all")) refuse_uneven_rows(text);
  const auto position = error_offset(tree);
  throw text.error_at(position ? std::optional(byte_offset(text.original(), *position)) : std::nullopt, message);
}

/// Whether a statement that has no syntax tree is a query all the same, as one with a PIVOT is.
bool is_pivot_query(const std::vector<Token>& tokens) {
  const auto has = [&](std::string_view words) {
    return std::ranges::any_of(tokens, [&](const Token& token) { return is_any_word(token, words); });
  };
  const bool starts_as_query = tokens[0].is('(') || is_any_word(tokens[0], "select from with pivot pivot_wider");
  return starts_as_query && has("pivot pivot_wider");
}

/// A value takes a parameter's place in the text, where a number would be read as the position of a column.
void refuse_parameters_as_keys(const Json& tree, const QueryText& text) {
  if (std::ranges::count(text.tokens(), Token::Kind::Parameter, &Token::kind) == 0) return;
  const auto check = [](const Json& key, const char* clause) {
    if (text_of(key, "class") != "PARAMETER") return;
    throw QueryError(fmt::format("the parameter ${} is a value, so it cannot choose a column for {}.",
                                 text_of(key, "identifier"), clause));
  };
  for_each_object(tree, [&](const Json& node) {
    if (!node.contains("modifiers")) return;
    for (const Json& key : node.value("group_expressions", Json())) check(key, "GROUP BY");
    for (const Json& modifier : node["modifiers"]) {
      for (const Json& order : modifier.value("orders", Json())) check(order.at("expression"), "ORDER BY");
      for (const Json& key : modifier.value("distinct_on_targets", Json())) check(key, "DISTINCT ON");
    }
  });
}

std::string view_name(TokenReader& reader, const QueryText& text) {
  const size_t start = reader.offset();
  const std::vector<std::string> parts = reader.dotted_name();
  if (parts.size() > 1) {
    throw text.error_at(start,
                        fmt::format("a view is kept by dalang and never in a source, so its name cannot be qualified. "
                                    "Write only {}.",
                                    printable(quote_name(parts.back()))));
  }
  if (parts.empty() || parts[0].empty()) throw text.error_at(start, "a view needs a name.");
  return parts[0];
}

/// DuckDB has found the syntax right.
CreateViewStatement read_create_view(CreateViewStatement view, TokenReader& reader, const QueryText& text) {
  if (reader.accept({"if", "not", "exists"})) view.if_taken = CreateViewStatement::IfTaken::Keep;
  view.name = view_name(reader, text);
  if (reader.accept('(')) {
    while (!reader.accept(')')) {
      if (!reader.accept(',')) view.columns.push_back(reader.take().text);
    }
  }
  if (!reader.accept({"as"})) throw text.error_at(reader.offset(), "a view takes no options: AS must come here.");
  view.query = rest_from(text, reader.take()).in_place();
  return view;
}

DropViewStatement read_drop_view(TokenReader& reader, const QueryText& text) {
  DropViewStatement drop{.if_exists = reader.accept({"if", "exists"})};
  drop.name = view_name(reader, text);
  // As in DuckDB, neither looks at the views that read this one.
  if (!reader.accept({"cascade"})) reader.accept({"restrict"});
  if (reader.peek() != nullptr) throw text.error_at(reader.offset(), "DROP VIEW takes one name, and nothing more.");
  return drop;
}

void read_explain_option(TokenReader& reader, const QueryText& text, ExplainStatement& explain) {
  if (reader.accept({"analyze"}) || reader.accept({"analyse"})) {
    explain.analyze = reader.accept({"true"}) || !reader.accept({"false"});
    return;
  }
  const size_t start = reader.offset();
  const std::string format = reader.accept({"format"}) ? to_lower(join(reader.dotted_name(), ".")) : "";
  if (format != "text" && format != "json") {
    throw text.error_at(start, "the options of EXPLAIN are ANALYZE, FORMAT text and FORMAT json.");
  }
  explain.as_json = format == "json";
}

bool starts_query(const Token& token) {
  return token.is('(') ||
         is_any_word(token,
                     "select from with values table pivot unpivot pivot_wider pivot_longer show describe desc "
                     "summarize");
}

/// The index of the token after the CTEs that open a statement.
size_t after_ctes(const std::vector<Token>& tokens) {
  if (!tokens[0].is_word("with")) return 0;
  int depth = 0;
  for (size_t i = 1; i + 1 < tokens.size(); ++i) {
    depth += tokens[i].is('(') ? 1 : tokens[i].is(')') ? -1 : 0;
    const Token& next = tokens[i + 1];
    if (depth == 0 && tokens[i].is(')') && !next.is(',') && !is_any_word(next, "as using")) return i + 1;
  }
  return 0;
}

}  // namespace

std::optional<size_t> action_verb(const QueryText& text) {
  const auto& tokens = text.tokens();
  if (const size_t verb = after_ctes(tokens); is_any_word(tokens[verb], "insert update delete merge")) return verb;
  if (is_any_word(tokens[0], "truncate copy assert begin start commit end rollback abort")) return 0;
  TokenReader reader(text);
  if (!reader.accept({"create"}) && !reader.accept({"drop"})) return std::nullopt;
  while (reader.peek() != nullptr && is_any_word(*reader.peek(), "or replace local global temp temporary unlogged")) {
    reader.take();
  }
  return reader.accept({"table"}) ? std::optional<size_t>(0) : std::nullopt;
}

void check_syntax(const QueryText& text, EmbeddedConnection& connection) { parse(text, connection); }

StatementForm read_statement(const std::string& sql, const Arguments& parameters, EmbeddedConnection& connection) {
  QueryText text(sql);
  if (auto set = read_set_statement(text, parameters)) return *std::move(set);
  StatementForm form;
  TokenReader reader(text);
  if (reader.accept({"drop", "view"})) {
    form = read_drop_view(reader, text);
  } else if (const auto view = accept_create_view(reader)) {
    parse(text, connection);
    form = read_create_view(*view, reader, text);
  } else if (const auto explain = read_explain(text)) {
    if (const QueryText explained(explain->query); !action_verb(explained)) query_tree(explained, connection);
  } else {
    query_tree(text, connection);
  }
  const ParameterBinder all_have_values(parameters, text);
  return form;
}

std::optional<ExplainStatement> read_explain(const QueryText& text) {
  TokenReader reader(text);
  if (!reader.accept({"explain"})) return std::nullopt;
  ExplainStatement explain{.analyze = reader.accept({"analyze"}) || reader.accept({"analyse"})};
  if (reader.peek(1) != nullptr && !starts_query(*reader.peek(1)) && reader.accept('(')) {
    do {
      read_explain_option(reader, text, explain);
    } while (reader.accept(','));
    if (!reader.accept(')')) throw text.error_at(reader.offset(), "the options of EXPLAIN must end with \")\".");
  }
  if (reader.peek() == nullptr) throw text.error_at(reader.offset(), "EXPLAIN needs a query.");
  explain.query = rest_from(text, reader.take()).in_place();
  if (const QueryText explained(explain.query); !action_verb(explained)) refuse_other_statements(explained);
  return explain;
}

std::optional<Json> query_tree(const QueryText& text, EmbeddedConnection& connection) {
  refuse_other_statements(text);
  Json tree = parse(text, connection);
  refuse_parameters_as_keys(tree, text);
  if (!tree.at("error")) return tree;
  if (unpivots_expressions(tree) || is_pivot_query(text.tokens())) return std::nullopt;
  const Token& first = text.tokens()[0];
  if (!first.describes() && !first.is_word("summarize")) throw text.error_at(first.start, kNotSupported);
  throw text.error_at(first.start,
                      "the columns of a PIVOT without IN depend on the data, so only running it shows them.");
}

std::optional<size_t> error_offset(const Json& error) {
  const std::string position(text_of(error, "position"));
  return position.empty() ? std::nullopt : std::optional(std::stoul(position));
}

}  // namespace dalang
