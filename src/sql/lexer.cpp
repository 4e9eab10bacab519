#include "sql/lexer.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "dalang/text.h"

namespace dalang {
namespace {

bool is_word_byte(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) != 0 || c == '_' || byte >= 0x80;
}

/// The bytes of the blank beyond ASCII that the text starts with, or 0.
size_t wide_blank(std::string_view text) {
  if (text.empty() || static_cast<unsigned char>(text[0]) < 0xC2) return 0;
  if (text.starts_with("\u00A0")) return 2;
  const std::string_view first = text.substr(0, 3);
  const bool is_blank = (first >= "\u2000" && first <= "\u200B") || first == "\u202F" || first == "\u205F" ||
                        first == "\u2060" || first == "\u3000" || first == "\uFEFF";
  return is_blank ? 3 : 0;
}

bool continues_word(std::string_view rest) { return !rest.empty() && is_word_byte(rest[0]) && wide_blank(rest) == 0; }

size_t skip_block_comment(std::string_view sql, size_t at) {
  int depth = 0;
  do {
    const std::string_view pair = sql.substr(at, 2);
    depth += pair == "/*" ? 1 : pair == "*/" ? -1 : 0;
    at += pair == "/*" || pair == "*/" ? 2 : 1;
  } while (depth > 0 && at < sql.size());
  return at;
}

Token quoted(std::string_view sql, size_t start, size_t open, bool backslashes) {
  const char mark = sql[open];
  Token token{mark == '"' ? Token::Kind::QuotedName : Token::Kind::String, start, open + 1, {}};
  for (size_t& at = token.end; at < sql.size();) {
    const char c = sql[at++];
    const bool doubled = c == mark && sql.substr(at).starts_with(mark);
    if (c == mark && !doubled) break;
    token.text += (doubled || (backslashes && c == '\\')) && at < sql.size() ? sql[at++] : c;
  }
  return token;
}

/// `$name`, or a string in `$tag$ ... $tag$`.
Token dollar(std::string_view sql, size_t start) {
  size_t at = start + 1;
  while (continues_word(sql.substr(at))) ++at;
  if (!sql.substr(at).starts_with('$')) {
    return {Token::Kind::Parameter, start, at, std::string(sql.substr(start + 1, at - start - 1))};
  }
  const std::string_view tag = sql.substr(start, ++at - start);
  const size_t close = std::min(sql.find(tag, at), sql.size());
  return {Token::Kind::String, start, std::min(close + tag.size(), sql.size()),
          std::string(sql.substr(at, close - at))};
}

Token next_token(std::string_view sql, size_t at) {
  const std::string_view rest = sql.substr(at);
  if (rest[0] == '\'' || rest[0] == '"') return quoted(sql, at, at, false);
  if (rest.starts_with("e'") || rest.starts_with("E'")) return quoted(sql, at, at + 1, true);
  if (rest[0] == '$') return dollar(sql, at);
  if (rest[0] == '?') {
    const size_t length = std::min(rest.find_first_not_of("0123456789", 1), rest.size());
    return {Token::Kind::Parameter, at, at + length, std::string(rest.substr(1, length - 1))};
  }
  if (!is_word_byte(rest[0])) return {Token::Kind::Symbol, at, at + 1, std::string(1, rest[0])};
  size_t length = 1;
  while (continues_word(rest.substr(length)) || rest.substr(length).starts_with('$')) ++length;
  return {Token::Kind::Word, at, at + length, std::string(rest.substr(0, length))};
}

/// Each bare `?` takes the number after the highest before it in its statement.
void number_parameters(std::string_view sql, std::vector<Token>& tokens) {
  uint64_t highest = 0;
  for (Token& token : tokens) {
    if (token.is(';')) highest = 0;
    if (token.kind != Token::Kind::Parameter) continue;
    if (token.text.empty() && sql[token.start] == '?') token.text = std::to_string(highest + 1);
    uint64_t number = 0;
    std::from_chars(token.text.data(), token.text.data() + token.text.size(), number);
    highest = std::max(highest, number);
  }
}

}  // namespace

bool Token::is_word(std::string_view word) const { return kind == Kind::Word && equals_ignoring_case(text, word); }

std::vector<Token> tokenize(std::string_view sql) {
  std::vector<Token> tokens;
  for (size_t at = 0; at < sql.size();) {
    if (std::isspace(static_cast<unsigned char>(sql[at])) != 0) {
      ++at;
    } else if (const size_t blank = wide_blank(sql.substr(at))) {
      at += blank;
    } else if (sql.substr(at).starts_with("--")) {
      at = sql.find_first_of("\r\n", at);
    } else if (sql.substr(at).starts_with("/*")) {
      at = skip_block_comment(sql, at);
    } else {
      at = tokens.emplace_back(next_token(sql, at)).end;
    }
  }
  number_parameters(sql, tokens);
  return tokens;
}

std::string with_plain_blanks(std::string_view sql) {
  std::string plain;
  size_t at = 0;
  for (const Token& token : tokenize(sql)) {
    while (at < token.start) {
      const size_t blank = wide_blank(sql.substr(at));
      plain += blank > 0 ? ' ' : sql[at];
      at += std::max<size_t>(blank, 1);
    }
    plain += sql.substr(token.start, token.end - token.start);
    at = token.end;
  }
  return plain.append(sql.substr(at));
}

}  // namespace dalang
