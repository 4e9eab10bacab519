#include "program/statements/sql_part.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "dalang/text.h"

namespace dalang {
namespace {

/// No statement has this byte. A part's text comes as MARK offset MARK text MARK.
constexpr char kMark = '\0';

std::string marked(size_t offset, std::string_view text) { return fmt::format("{0}{1}{0}{2}{0}", kMark, offset, text); }

bool is_number(const Token& token) {
  return token.kind == Token::Kind::Word && std::isdigit(static_cast<unsigned char>(token.text[0])) != 0;
}

bool is_name(const Token& token) {
  return token.kind == Token::Kind::QuotedName || (token.kind == Token::Kind::Word && !is_number(token));
}

}  // namespace

size_t SqlPart::match(size_t index, std::string_view phrase) const {
  for (size_t count = 0; index + count < size();) {
    const std::string_view word = phrase.substr(0, phrase.find(' '));
    const Token& token = (*this)[index + count++];
    if (!token.is_word(word) && !(word.size() == 1 && token.is(word[0]))) break;
    if (word.size() == phrase.size()) return count;
    phrase.remove_prefix(word.size() + 1);
  }
  return 0;
}

bool SqlPart::has_at(size_t index, std::string_view phrase) const { return match(index, phrase) > 0; }

bool SqlPart::may_be_keyword(size_t index) const {
  const Token& token = (*this)[index];
  if (index == 0 || token.kind != Token::Kind::Word) return true;
  const Token& before = (*this)[index - 1];
  if (before.is('.')) return index > 1 && is_number((*this)[index - 2]);
  return !before.is_word("as") && !(before.is_word("distinct") && token.is_word("from"));
}

int SqlPart::nesting(size_t index) const {
  const Token& token = (*this)[index];
  if (token.is('(') || token.is('[') || token.is('{')) return 1;
  if (token.is(')') || token.is(']') || token.is('}')) return -1;
  const int of_case = token.is_word("case") ? 1 : token.is_word("end") ? -1 : 0;
  return of_case != 0 && may_be_keyword(index) ? of_case : 0;
}

size_t SqlPart::find(Phrases phrases) const {
  int depth = 0;
  for (size_t i = 0; i < size(); depth += nesting(i++)) {
    const auto stands_here = [&](std::string_view phrase) { return has_at(i, phrase); };
    if (depth == 0 && std::ranges::any_of(phrases, stands_here) && may_be_keyword(i)) return i;
  }
  return size();
}

bool SqlPart::mentions(std::string_view word) const {
  for (size_t i = 0; i < size(); ++i) {
    if ((*this)[i].is_word(word)) return true;
  }
  return false;
}

bool SqlPart::is_dotted_name() const {
  SqlPart rest = *this;
  return !rest.take_dotted_name().empty() && rest.empty();
}

bool SqlPart::accept(std::string_view phrase) { return !take(match(0, phrase)).empty(); }

void SqlPart::expect(std::string_view phrase) {
  if (accept(phrase)) return;
  std::string words(phrase);
  for (char& letter : words) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  fail(words + " must come here.");
}

SqlPart SqlPart::take(size_t count) {
  SqlPart taken = *this;
  taken.end_ = first_ += std::min(count, size());
  return taken;
}

std::optional<SqlPart> SqlPart::take_group() {
  if (!starts_with("(")) return std::nullopt;
  size_t count = 1;
  for (int depth = 1; depth > 0; ++count) {
    if (count == size()) fail("this parenthesis is not closed.");
    depth += (*this)[count].is('(') ? 1 : (*this)[count].is(')') ? -1 : 0;
  }
  SqlPart group = take(count);
  ++group.first_;
  --group.end_;
  return group;
}

std::vector<std::string> SqlPart::take_dotted_name() {
  std::vector<std::string> parts;
  if (empty() || !is_name((*this)[0])) return parts;
  do {
    parts.push_back(take(1)[0].text);
  } while (size() > 1 && is_name((*this)[1]) && accept("."));
  return parts;
}

void SqlPart::expect_end(const std::string& message) const {
  if (!empty()) fail(message);
}

std::vector<SqlPart> SqlPart::split(std::string_view separator) const {
  std::vector<SqlPart> parts;
  for (SqlPart rest = *this; !rest.empty(); rest.accept(separator)) parts.push_back(rest.take_until({separator}));
  return parts;
}

SqlPart SqlPart::unwrapped() const {
  for (SqlPart inner = *this;;) {
    SqlPart rest = inner;
    const auto group = rest.take_group();
    if (!group || !rest.empty()) return inner;
    inner = *group;
  }
}

std::string SqlPart::sql() const {
  if (empty()) return {};
  const std::string_view text = text_->original();
  std::string sql;
  size_t start = (*this)[0].start;
  for (size_t i = 0; i < size(); ++i) {
    // A `?` would get another number in a query that has the parts in another order.
    const Token& token = (*this)[i];
    if (token.kind != Token::Kind::Parameter || text[token.start] != '?') continue;
    sql += marked(start, text.substr(start, token.start - start)) + marked(token.start, " $" + token.text + " ");
    start = token.end;
  }
  return sql + marked(start, text.substr(start, (*this)[size() - 1].end - start));
}

std::string SqlPart::shown() const {
  std::string line;
  for (size_t i = 0; i < size(); ++i) {
    const Token& token = (*this)[i];
    if (i > 0 && (*this)[i - 1].end < token.start) line += ' ';
    line.append(text_->original(), token.start, token.end - token.start);
  }
  return printable(line);
}

void SqlPart::fail(const std::string& message) const {
  const auto& tokens = text_->tokens();
  throw text_->error_at(first_ < tokens.size() ? tokens[first_].start : tokens.back().end, message);
}

SplicedText spliced_text(std::string_view marked, std::shared_ptr<const QueryText> statement) {
  const auto take_until_mark = [&] {
    const std::string_view text = marked.substr(0, marked.find(kMark));
    marked.remove_prefix(std::min(text.size() + 1, marked.size()));
    return text;
  };
  TextOrigin origin{.statement = std::move(statement)};
  std::string sql(take_until_mark());
  while (!marked.empty()) {
    const size_t offset = std::stoul(std::string(take_until_mark()));
    const std::string_view part = take_until_mark();
    origin.stretches.push_back({sql.size(), part.size(), offset});
    sql.append(part).append(take_until_mark());
  }
  return {std::move(sql), std::make_shared<const TextOrigin>(std::move(origin))};
}

}  // namespace dalang
