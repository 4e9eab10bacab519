#include "dalang/platform/table_definition.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <span>

#include "dalang/text.h"

namespace dalang {
namespace {

/// A word, something in quotes, or one other character.
struct SchemaToken {
  std::string_view text;
  int depth = 0;  ///< The parentheses around it. One of a pair is outside of it.

  bool is(std::string_view word) const { return equals_ignoring_case(text, word); }
  bool is_any(std::initializer_list<std::string_view> words) const {
    return std::ranges::any_of(words, [&](std::string_view word) { return is(word); });
  }
  bool names(std::string_view column) const {
    if (text.size() < 2 || std::string_view("\"`[").find(text[0]) == std::string_view::npos) return is(column);
    const std::string quote(1, text.back());
    return equals_ignoring_case(replace_all(text.substr(1, text.size() - 2), quote + quote, quote), column);
  }
};

using SchemaTokens = std::span<const SchemaToken>;

bool is_in_word(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '$' || c >= 0x80; }

size_t past(std::string_view sql, std::string_view end, size_t from) {
  const size_t found = sql.find(end, from);
  return found == std::string_view::npos ? sql.size() : found + end.size();
}

size_t token_length(std::string_view sql) {
  if (is_in_word(sql[0])) return std::ranges::find_if_not(sql, is_in_word) - sql.begin();
  if (sql[0] == '[') return past(sql, "]", 1);
  if (sql[0] != '\'' && sql[0] != '"' && sql[0] != '`') return 1;
  size_t end = 0;
  while (end < sql.size() && sql[end] == sql[0]) end = past(sql, sql.substr(0, 1), end + 1);
  return end;
}

std::vector<SchemaToken> tokens_of(std::string_view sql) {
  std::vector<SchemaToken> tokens;
  for (int depth = 0; !sql.empty();) {
    if (sql.starts_with("--") || sql.starts_with("/*")) {
      sql.remove_prefix(past(sql, sql[0] == '-' ? "\n" : "*/", 2));
    } else if (std::isspace(static_cast<unsigned char>(sql[0])) != 0) {
      sql.remove_prefix(1);
    } else {
      if (sql[0] == ')') --depth;
      tokens.push_back({sql.substr(0, token_length(sql)), depth});
      if (sql[0] == '(') ++depth;
      sql.remove_prefix(tokens.back().text.size());
    }
  }
  return tokens;
}

std::string text_of(SchemaTokens tokens) {
  if (tokens.empty()) return "";
  return {tokens.front().text.data(), tokens.back().text.data() + tokens.back().text.size()};
}

bool starts_constraint(const SchemaToken& token) {
  return token.depth == 1 &&
         token.is_any({"constraint", "primary", "not", "null", "unique", "check", "default", "collate", "references"});
}

bool is_generated(SchemaTokens column) {
  return std::ranges::any_of(column, [](const SchemaToken& token) { return token.depth == 1 && token.is("as"); });
}

/// The columns and then the constraints of a CREATE TABLE. A comma or the closing parenthesis follows each.
std::vector<SchemaTokens> items_of(SchemaTokens tokens) {
  const auto ends_item = [](const SchemaToken& token) {
    return token.depth == 0 || (token.depth == 1 && token.is(","));
  };
  std::vector<SchemaTokens> items;
  auto end = std::ranges::find(tokens, std::string_view("("), &SchemaToken::text);
  while (end != tokens.end() && !end->is(")")) {
    const auto start = end + 1;
    end = std::find_if(start, tokens.end(), ends_item);
    if (start == end || end == tokens.end()) return {};
    items.emplace_back(start, end);
  }
  return items;
}

}  // namespace

bool has_keyword(std::string_view sql, std::string_view word) {
  return std::ranges::any_of(tokens_of(sql), [&](const SchemaToken& token) { return token.is(word); });
}

bool has_name(std::string_view sql, std::string_view name) {
  return std::ranges::any_of(tokens_of(sql), [&](const SchemaToken& token) { return token.names(name); });
}

std::vector<size_t> generated_columns(std::string_view sql) {
  const std::vector<SchemaToken> tokens = tokens_of(sql);
  const std::vector<SchemaTokens> items = items_of(tokens);
  std::vector<size_t> positions;
  for (size_t i = 0; i < items.size(); ++i) {
    if (is_generated(items[i])) positions.push_back(i);
  }
  return positions;
}

TableDefinition::TableDefinition(std::string_view sql, const CheckedWrite& write) : write_(write) {
  const std::vector<SchemaToken> tokens = tokens_of(sql);
  const std::vector<SchemaTokens> items = items_of(tokens);
  if (items.size() < write.existing->fields.size()) {
    refuse_write(write.table, "its definition cannot be read. Drop the table first.");
  }
  for (const SchemaTokens item : items) {
    if (columns_.size() == write.existing->fields.size()) {
      constraints_.push_back(text_of(item));
      continue;
    }
    const auto rest = std::find_if(item.begin() + 1, item.end(), starts_constraint);
    columns_.push_back({text_of({item.begin() + 1, rest}), text_of({rest, item.end()}), is_generated(item)});
  }
  const SchemaTokens options(&items.back().back() + 2, &tokens.back() + 1);
  options_ = text_of(options.first(options.size() - (tokens.back().is(";") ? 1 : 0)));
}

bool TableDefinition::is_kept() const {
  return write_.keeps_columns() && std::ranges::none_of(columns_, &DefinedColumn::is_generated);
}

std::optional<size_t> TableDefinition::predecessor(size_t column) const {
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (equals_ignoring_case(write_.existing->fields[i].name, write_.columns[column].target.name)) {
      return columns_[i].is_generated ? std::nullopt : std::optional(i);
    }
  }
  return std::nullopt;
}

std::string TableDefinition::declaration(size_t column, const Declaration& fresh) const {
  const Type& type = write_.columns[column].target.type;
  const auto old = predecessor(column);
  return old && write_.existing->fields[*old].type == type ? columns_[*old].declaration : fresh(type);
}

std::string TableDefinition::reshaped(const Declaration& fresh) const {
  std::vector<std::string> items;
  for (size_t i = 0; i < write_.columns.size(); ++i) {
    const auto old = predecessor(i);
    items.emplace_back(trim(fmt::format("{} {} {}", quote_name(write_.columns[i].target.name), declaration(i, fresh),
                                        old ? columns_[*old].constraints : "")));
  }
  std::ranges::copy_if(constraints_, std::back_inserter(items),
                       [&](const std::string& constraint) { return !uses_lost_column(constraint); });
  return fmt::format("({}){}{}", join(items, ", "), options_.empty() ? "" : " ", options_);
}

bool TableDefinition::uses_lost_column(std::string_view sql) const {
  const std::vector<SchemaToken> tokens = tokens_of(sql);
  // Before the first parenthesis stand the names of the index and the table, and after REFERENCES those of another.
  const auto first = std::ranges::find(tokens, std::string_view("("), &SchemaToken::text);
  const auto last = std::find_if(first, tokens.end(), [](const SchemaToken& token) { return token.is("references"); });
  return std::ranges::any_of(write_.existing->fields, [&](const Field& field) {
    const auto continues = [&](const StagedColumn& column) {
      return equals_ignoring_case(column.target.name, field.name);
    };
    if (std::ranges::any_of(write_.columns, continues)) return false;
    for (auto token = first; token != last; ++token) {
      const bool is_function = token + 1 != last && token[1].is("(");
      if (!is_function && token->names(field.name)) return true;
    }
    return false;
  });
}

}  // namespace dalang
