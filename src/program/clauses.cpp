#include "program/clauses.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "dalang/error.h"
#include "dalang/text.h"
#include "sql/lexer.h"

namespace dalang {
namespace {

[[noreturn]] void refuse(std::string_view text, std::string_view why) {
  throw QueryError(fmt::format("`{}` is not one expression: {}.", printable(text), why));
}

std::string parenthesized(std::string_view text) { return "(" + enclosed(text) + ")"; }

/// Whether the token that is `back` places from the end is this keyword, and not a name after a dot.
bool has_keyword(const std::vector<Token>& tokens, size_t back, std::string_view word) {
  return tokens.size() > back && tokens[tokens.size() - back].is_word(word) &&
         !tokens[tokens.size() - back - 1].is('.');
}

}  // namespace

std::string enclosed(std::string_view text) {
  // A quote or a comment that is left open swallows the mark.
  const std::string marked = std::string(text) + "\n)";
  std::vector<Token> tokens = tokenize(marked);
  if (tokens.empty() || tokens.back().start != marked.size() - 1) refuse(text, "a quote or a comment is not closed");
  tokens.pop_back();
  if (tokens.empty()) refuse(text, "it is empty");

  constexpr std::string_view kOpening = "([{";
  constexpr std::string_view kClosing = ")]}";
  std::string awaited;
  for (const auto& token : tokens) {
    if (token.kind != Token::Kind::Symbol) continue;
    const char symbol = token.text[0];
    if (symbol == ';') refuse(text, "it has a semicolon");
    if (symbol == ',' && awaited.empty()) refuse(text, "it is a list");
    if (const size_t bracket = kOpening.find(symbol); bracket != std::string_view::npos) awaited += kClosing[bracket];
    if (kClosing.find(symbol) == std::string_view::npos) continue;
    if (!awaited.ends_with(symbol)) refuse(text, "its brackets do not match");
    awaited.pop_back();
  }
  if (!awaited.empty()) refuse(text, "its brackets do not match");
  return fmt::format("\n{}\n", text);
}

std::string condition_clause(std::string_view text) { return parenthesized(text); }

std::string select_item(std::string_view text) {
  enclosed(text);
  const std::vector<Token> tokens = tokenize(text);
  if (tokens.size() == 1 && tokens[0].is('*')) return "*";
  if (!has_keyword(tokens, 2, "as") || !tokens.back().is_name()) return parenthesized(text);
  return parenthesized(text.substr(0, tokens[tokens.size() - 3].end)) + " AS " + quote_name(tokens.back().text);
}

std::string sort_key(std::string_view text) {
  enclosed(text);
  std::vector<Token> tokens = tokenize(text);
  std::string order;
  const auto take_word = [&] {
    order.insert(0, " " + tokens.back().text);
    tokens.pop_back();
  };
  if (has_keyword(tokens, 2, "nulls") && (tokens.back().is_word("first") || tokens.back().is_word("last"))) {
    take_word();
    take_word();
  }
  if (has_keyword(tokens, 1, "asc") || has_keyword(tokens, 1, "desc")) take_word();

  // SQL would take a number for the position of a column.
  const auto is_name = [](const Token& token) {
    return token.kind == Token::Kind::QuotedName ||
           (token.kind == Token::Kind::Word && std::isdigit(static_cast<unsigned char>(token.text[0])) == 0);
  };
  if (std::ranges::none_of(tokens, is_name)) {
    throw QueryError(fmt::format("the sort key `{}` is a constant. Name a column.", printable(text)));
  }
  return parenthesized(text.substr(0, tokens.back().end)) + order;
}

bool calls_window(std::string_view text) {
  const std::vector<Token> tokens = tokenize(text);
  bool found = false;
  for (size_t i = 0; i < tokens.size(); ++i) {
    const bool starts = i == 0 || tokens[i - 1].is('(');
    if (tokens[i].is_word("select") || (starts && tokens[i].is_word("from"))) return false;
    found = found || (i > 0 && tokens[i - 1].is(')') && tokens[i].is_word("over"));
  }
  return found;
}

}  // namespace dalang
