#include "reader_call.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "dalang/error.h"
#include "dalang/text.h"

namespace dalang::duck {
namespace {

constexpr std::string_view kWordCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

size_t after(std::string_view text, std::string_view end, size_t from) {
  const size_t found = text.find(end, from);
  return found != std::string_view::npos ? found + end.size() : text.size();
}

size_t word_length(std::string_view text) { return std::min(text.find_first_not_of(kWordCharacters), text.size()); }

size_t quoted_length(std::string_view text, size_t opening, bool has_escapes) {
  const char quote = text[opening];
  for (size_t i = opening + 1; i < text.size(); ++i) {
    const bool is_doubled = text[i] == quote && i + 1 < text.size() && text[i + 1] == quote;
    if (text[i] == quote && !is_doubled) return i + 1;
    if (is_doubled || (has_escapes && text[i] == '\\')) ++i;
  }
  return text.size();
}

bool starts_comment(std::string_view text) { return text.starts_with("--") || text.starts_with("/*"); }

/// Of the string, comment, word or other character that `text` starts with.
size_t token_length(std::string_view text) {
  if (starts_comment(text)) return after(text, text[0] == '-' ? "\n" : "*/", 2);
  if (text[0] == '\'' || text[0] == '"') return quoted_length(text, 0, false);
  if (text.starts_with("e'") || text.starts_with("E'")) return quoted_length(text, 1, true);
  if (const size_t tag = 1 + word_length(text.substr(1)); text[0] == '$' && text.substr(tag).starts_with('$')) {
    return after(text, text.substr(0, tag + 1), tag + 1);
  }
  return std::max<size_t>(word_length(text), 1);
}

/// What is before the first bracket, and then each argument, without comments.
std::vector<std::string> call_parts(std::string_view text) {
  std::vector<std::string> parts(1);
  for (int depth = 0; !text.empty();) {
    const std::string_view token = text.substr(0, token_length(text));
    text.remove_prefix(token.size());
    const bool opens = token == "(" || token == "[" || token == "{";
    depth += opens ? 1 : token == ")" || token == "]" || token == "}" ? -1 : 0;
    if (depth == 1 && (opens || token == ",")) {
      parts.emplace_back();
    } else if (depth > 0 || parts.size() == 1) {
      parts.back() += starts_comment(token) ? " " : token;
    }
  }
  return parts;
}

std::string plain_name(std::string_view name) { return to_lower(replace_all(trim(name), "\"", "")); }

std::optional<std::pair<std::string, std::string>> named_argument(std::string_view text) {
  if (text.empty() || (text[0] != '"' && word_length(text) == 0)) return std::nullopt;
  const std::string_view name = text.substr(0, token_length(text));
  const std::string_view rest = trim(text.substr(name.size()));
  for (const std::string_view sign : {":=", "=>", "="}) {
    if (rest.starts_with(sign)) return std::pair(plain_name(name), std::string(trim(rest.substr(sign.size()))));
  }
  return std::nullopt;
}

Argument argument_of(const nlohmann::ordered_json& json) {
  if (json.is_string()) return json.get<std::string>();
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_integer()) return json.get<int64_t>();
  if (json.is_number()) return json.get<double>();
  if (json.is_null()) return nullptr;
  Argument::List items;
  for (const auto& [key, value] : json.items()) {
    items.push_back(json.is_object() ? Argument(Argument::List{key, argument_of(value)}) : argument_of(value));
  }
  return items;
}

/// Most values are these, which need no query.
std::optional<Argument> plain_value(std::string_view sql) {
  if (sql.starts_with('\'') && token_length(sql) == sql.size())
    return replace_all(sql.substr(1, sql.size() - 2), "''", "'");
  if (equals_ignoring_case(sql, "true") || equals_ignoring_case(sql, "false")) return equals_ignoring_case(sql, "true");
  return std::nullopt;
}

Argument evaluate(const std::string& sql, EmbeddedConnection& connection) {
  if (auto value = plain_value(sql)) return *value;
  const auto rows = connection.rows(fmt::format("SELECT CAST(to_json([{}]) AS VARCHAR)", sql));
  const auto json = nlohmann::ordered_json::parse(std::get<std::string>(rows.at(0).at(0)), nullptr, false);
  return json.is_array() && !json.empty() ? argument_of(json[0]) : nullptr;
}

}  // namespace

bool ReaderCall::has(std::string_view option) const {
  return std::ranges::any_of(options, [&](const auto& each) { return each.first == option; });
}

std::string ReaderCall::open_sql() const {
  std::string sql = function + "(" + files;
  for (const auto& [name, value] : options) sql += fmt::format(", {} := {}", quote_name(name), value);
  return sql;
}

std::optional<ReaderCall> split_reader_call(std::string_view text) {
  const std::vector<std::string> parts = call_parts(text);
  if (parts.size() < 2 || trim(parts[1]).empty() || named_argument(trim(parts[1]))) return std::nullopt;
  ReaderCall call{plain_name(parts[0].substr(parts[0].rfind('.') + 1)), std::string(trim(parts[1]))};
  for (size_t i = 2; i < parts.size(); ++i) {
    auto option = named_argument(trim(parts[i]));
    if (!option) return std::nullopt;
    call.options.push_back(std::move(*option));
  }
  return call;
}

ReaderArguments evaluate_arguments(const ReaderCall& call, EmbeddedConnection& connection) {
  ReaderArguments arguments;
  const Argument files = evaluate(call.files, connection);
  const auto* list = std::get_if<Argument::List>(&files.value());
  for (const Argument& file : list != nullptr ? *list : Argument::List(1, files)) {
    const auto* path = std::get_if<std::string>(&file.value());
    arguments.paths.push_back(path != nullptr && path->find('\0') == std::string::npos ? *path : "");
  }
  if (arguments.paths.empty() || std::ranges::count(arguments.paths, "") > 0) {
    throw QueryError(call.function + " needs a path, or a list of paths");
  }
  for (const auto& [name, sql] : call.options) {
    if (arguments.options.emplace(name, evaluate(sql, connection)).second) continue;
    throw QueryError(fmt::format("{} has the option {} twice", call.function, printable(name)));
  }
  return arguments;
}

}  // namespace dalang::duck
