#include "sql/lexer.h"

#include <cctype>

#include "dalang/text.h"

namespace dalang {
namespace {

bool is_word_byte(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) != 0 || c == '_' || byte >= 0x80;
}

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
  while (at < sql.size() && is_word_byte(sql[at])) ++at;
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
  if (!is_word_byte(rest[0])) return {Token::Kind::Symbol, at, at + 1, std::string(1, rest[0])};
  size_t length = 1;
  while (length < rest.size() && (is_word_byte(rest[length]) || rest[length] == '$')) ++length;
  return {Token::Kind::Word, at, at + length, std::string(rest.substr(0, length))};
}

}  // namespace

bool Token::is_word(std::string_view word) const { return kind == Kind::Word && equals_ignoring_case(text, word); }

std::vector<Token> tokenize(std::string_view sql) {
  std::vector<Token> tokens;
  for (size_t at = 0; at < sql.size();) {
    if (std::isspace(static_cast<unsigned char>(sql[at])) != 0) {
      ++at;
    } else if (sql.substr(at).starts_with("--")) {
      at = sql.find_first_of("\r\n", at);
    } else if (sql.substr(at).starts_with("/*")) {
      at = skip_block_comment(sql, at);
    } else {
      at = tokens.emplace_back(next_token(sql, at)).end;
    }
  }
  return tokens;
}

}  // namespace dalang
