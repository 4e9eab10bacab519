#include "dalang/platform/table_definition.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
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

bool has_not_null(SchemaTokens column) {
  const auto is_it = [](const SchemaToken& a, const SchemaToken& b) {
    return a.depth == 1 && a.is("not") && b.is("null");
  };
  return std::ranges::adjacent_find(column, is_it) != column.end();
}

/// 0 if it is none.
size_t number_in(const SchemaToken& token) {
  size_t number = 0;
  std::from_chars(token.text.data(), token.text.data() + token.text.size(), number);
  return number;
}

/// The `n` of a declaration that ends in `(n)`, or 0.
size_t declared_length(SchemaTokens declaration) {
  return declaration.size() > 3 && declaration.last(3)[0].is("(") ? number_in(declaration.last(2)[0]) : 0;
}

/// The limit if the constraint is length_check() for the column, as DuckDB spells that again, and else 0.
size_t checked_length(SchemaTokens constraint, std::string_view column) {
  constexpr size_t kColumn = 5;
  constexpr size_t kLimit = 9;
  constexpr std::array<std::string_view, 12> kShape = {"check", "(", "(", "length", "(", "",
                                                       ")",     "<", "=", "",       ")", ")"};
  const auto fits = [](const SchemaToken& token, std::string_view word) { return word.empty() || token.names(word); };
  const bool is_it = std::ranges::equal(constraint, kShape, fits) && constraint[kColumn].names(column);
  return is_it ? number_in(constraint[kLimit]) : 0;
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

std::string length_check(const std::string& column, size_t length) {
  return fmt::format("CHECK (length({}) <= {})", quote_name(column), length);
}

TableDefinition::TableDefinition(std::string_view sql, const CheckedWrite& write) : write_(write) {
  const std::vector<SchemaToken> tokens = tokens_of(sql);
  const std::vector<SchemaTokens> items = items_of(tokens);
  if (items.size() < write.existing->fields.size()) {
    refuse_write(write.table, "its definition cannot be read. Drop the table first.");
  }
  const std::vector<Field>& fields = write.existing->fields;
  for (const SchemaTokens item : std::span(items).first(fields.size())) {
    const auto rest = std::find_if(item.begin() + 1, item.end(), starts_constraint);
    const SchemaTokens declaration(item.begin() + 1, rest);
    columns_.push_back({text_of(declaration), text_of({rest, item.end()}), is_generated(item), has_not_null(item),
                        declared_length(declaration)});
  }
  for (const SchemaTokens item : std::span(items).subspan(fields.size())) {
    const auto limited =
        std::ranges::find_if(fields, [&](const Field& field) { return checked_length(item, field.name) > 0; });
    if (limited == fields.end()) {
      constraints_.push_back(text_of(item));
      continue;
    }
    DefinedColumn& column = columns_[limited - fields.begin()];
    column.declaration += " " + text_of(item);
    column.length = checked_length(item, limited->name);
  }
  const SchemaTokens options(&items.back().back() + 2, &tokens.back() + 1);
  options_ = text_of(options.first(options.size() - (tokens.back().is(";") ? 1 : 0)));
}

bool TableDefinition::is_kept() const {
  if (write_.columns.size() != columns_.size() || write_.key_constraint()) return false;
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (predecessor(i) != i || !keeps_declaration(i) || gains_not_null(i)) return false;
  }
  return true;
}

std::optional<size_t> TableDefinition::predecessor(size_t column) const {
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (equals_ignoring_case(write_.existing->fields[i].name, write_.columns[column].target.name)) {
      return columns_[i].is_generated ? std::nullopt : std::optional(i);
    }
  }
  return std::nullopt;
}

bool TableDefinition::keeps_declaration(size_t column) const {
  const StagedColumn& staged = write_.columns[column];
  const auto old = predecessor(column);
  return old && write_.existing->fields[*old].type == staged.target.type &&
         (!staged.length || staged.length == columns_[*old].length);
}

bool TableDefinition::gains_not_null(size_t column) const {
  const Field& target = write_.columns[column].target;
  if (target.nullable) return false;
  const auto old = predecessor(column);
  if (!old) return true;
  return !columns_[*old].is_not_null && std::ranges::count(write_.kept_key(), write_.existing->fields[*old].name) == 0;
}

std::string TableDefinition::declaration(size_t column, const ColumnDeclaration& fresh) const {
  return keeps_declaration(column) ? columns_[predecessor(column).value()].declaration : fresh(write_.columns[column]);
}

std::string TableDefinition::reshaped(const ColumnDeclaration& fresh) const {
  std::vector<std::string> items;
  for (size_t i = 0; i < write_.columns.size(); ++i) {
    const auto old = predecessor(i);
    items.emplace_back(trim(fmt::format("{} {}{} {}", quote_name(write_.columns[i].target.name), declaration(i, fresh),
                                        gains_not_null(i) ? " NOT NULL" : "", old ? columns_[*old].constraints : "")));
  }
  std::ranges::copy_if(constraints_, std::back_inserter(items),
                       [&](const std::string& constraint) { return !uses_lost_column(constraint); });
  if (const auto key = write_.key_constraint()) items.push_back(*key);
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
