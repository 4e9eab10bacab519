#include "sql/file_arguments.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <span>

#include "dalang/text.h"
#include "sql/literals.h"
#include "sql/parameters.h"

namespace dalang {
namespace {

using OrderedJson = nlohmann::ordered_json;

Argument argument_of(const OrderedJson& json) {
  if (json.is_null()) return nullptr;
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_integer()) return json.get<int64_t>();
  if (json.is_number()) return json.get<double>();
  if (json.is_string()) return json.get<std::string>();
  Argument::List items;
  for (const auto& [key, value] : json.items()) {
    items.push_back(json.is_object() ? Argument(Argument::List{key, argument_of(value)}) : argument_of(value));
  }
  return items;
}

/// A `?` gets its number, since it is taken out of its statement.
std::string expression_text(const QueryText& text, std::span<const Token> tokens) {
  std::string sql;
  size_t passed = tokens[0].start;
  for (const Token& token : tokens) {
    if (token.kind != Token::Kind::Parameter) continue;
    sql.append(text.original(), passed, token.start - passed).append("$").append(token.text);
    passed = token.end;
  }
  return sql.append(text.original(), passed, tokens.back().end - passed);
}

/// It would read tables that no source has been asked for.
void refuse_subqueries(const Json& tree) {
  for_each_object(tree, [](const Json& node) {
    if (text_of(node, "class") == "SUBQUERY")
      throw QueryError("a constant is needed here, so it can have no subquery.");
  });
}

Argument compute(const std::string& expression, const Arguments& values, EmbeddedConnection& connection) {
  QueryText query(fmt::format("SELECT CAST(to_json(({})) AS VARCHAR)", expression), QueryText::Author::Program);
  ParameterBinder parameters(values, query);
  const Json tree = serialize(connection, "json_serialize_sql", query.edited());
  if (tree.at("error")) throw QueryError(std::string(text_of(tree, "error_message")));
  refuse_subqueries(tree);

  Json bound;
  const auto binds = [&] {
    return !(bound = serialize(connection, "json_serialize_plan", query.edited())).at("error");
  };
  if (!binds()) {
    const std::string message(trim(text_of(bound, "error_message")));
    if (!parameters.retry_as_numbers() || !binds()) throw QueryError(message);
    parameters.retry_as_text(binds);
  }
  const Value json = connection.rows(query.edited()).at(0).at(0);
  if (is_null(json)) return nullptr;
  const OrderedJson value = OrderedJson::parse(std::get<std::string>(json), nullptr, false);
  if (value.is_discarded()) throw QueryError("a number here must be finite.");
  return argument_of(value);
}

/// Whether the tokens are literals alone, or lists or structs of them.
bool is_spelt_out(std::span<const Token> tokens) {
  return std::ranges::all_of(tokens, [](const Token& token) {
    if (token.kind == Token::Kind::Symbol) return token.text.find_first_of("[]{},:.-") == 0;
    return token.kind != Token::Kind::Parameter && !token.is_word("current_date");
  });
}

/// As DuckDB does, it takes a bare name for text.
bool is_bare_name(std::span<const Token> tokens) {
  if (tokens.size() != 1 || tokens[0].kind == Token::Kind::String) return false;
  const Token& name = tokens[0];
  return name.kind == Token::Kind::QuotedName ||
         (name.kind == Token::Kind::Word && std::isdigit(static_cast<unsigned char>(name.text[0])) == 0 &&
          !name.is_word("true") && !name.is_word("false") && !name.is_word("null"));
}

/// Where the value starts in an argument that may open with `name =`, `name :=` or `name =>`.
size_t value_start(const std::vector<Token>& tokens, size_t first, size_t end) {
  if (end - first < 3 || !tokens[first].is_name()) return first;
  if (tokens[first + 1].is('=')) return first + (tokens[first + 2].is('>') ? 3 : 2);
  return tokens[first + 1].is(':') && tokens[first + 2].is('=') ? first + 3 : first;
}

/// The index of the comma or the parenthesis after the argument that starts at `first`.
size_t argument_end(const std::vector<Token>& tokens, size_t first) {
  for (int depth = 0; first < tokens.size(); ++first) {
    const Token& token = tokens[first];
    if (token.is('(') || token.is('[') || token.is('{')) ++depth;
    if (token.is(')') || token.is(']') || token.is('}')) --depth;
    if (depth < 0 || (depth == 0 && token.is(','))) break;
  }
  return first;
}

std::string call_with_values(const TableReference& call, const QueryText& text, const Arguments& parameters,
                             EmbeddedConnection& connection) {
  const auto& tokens = text.tokens();
  QueryText changed = text;
  for (size_t first = text.token_at(call.start).value() + 2 * call.parts.size(), end = 0;
       first < tokens.size() && tokens[first].end < call.end; first = end + 1) {
    end = argument_end(tokens, first);
    first = value_start(tokens, first, end);
    if (first >= end) continue;
    const auto value = std::span(tokens).subspan(first, end - first);
    if (!is_spelt_out(value) && !value[0].is('{')) {
      changed.replace(value[0].start, value.back().end,
                      literal_sql(evaluate_constant(text, first, end, parameters, connection)));
    } else if (is_bare_name(value)) {
      changed.replace(value[0].start, value[0].end, quote_text(value[0].text));
    }
  }
  return changed.edited(call.start, call.end);
}

}  // namespace

Argument evaluate_constant(const QueryText& text, size_t first, size_t end, const Arguments& parameters,
                           EmbeddedConnection& connection) {
  const auto tokens = std::span(text.tokens()).subspan(first, end - first);
  try {
    return compute(expression_text(text, tokens), parameters, connection);
  } catch (const QueryError& error) {
    const std::string_view message = error.what();
    throw text.error_at(tokens[0].start, std::string(message.substr(0, message.find('\n'))));
  } catch (const DataError& error) {
    const std::string_view message = error.what();
    throw text.error_at(tokens[0].start, std::string(message.substr(0, message.find('\n'))));
  }
}

std::string evaluate_path(const QueryText& text, size_t first, size_t end, const Arguments& parameters,
                          EmbeddedConnection& connection) {
  const Argument value = evaluate_constant(text, first, end, parameters, connection);
  const auto* path = std::get_if<std::string>(&value.value());
  if (path != nullptr && !path->empty() && path->find('\0') == std::string::npos) return *path;
  throw text.error_at(text.tokens()[first].start, "a path must be text that is not empty and has no zero bytes.");
}

void evaluate_file_arguments(TableReference& reference, const QueryText& text, const Arguments& parameters,
                             EmbeddedConnection& connection) {
  if (reference.reads_files()) reference.call = call_with_values(reference, text, parameters, connection);
  if (!reference.is_parameter) return;
  const size_t token = text.token_at(reference.start).value();
  reference.parts = {evaluate_path(text, token, token + 1, parameters, connection)};
}

}  // namespace dalang
