#include "sql/decimal_averages.h"

#include <fmt/format.h>

#include "dalang/plan/effects.h"
#include "dalang/text.h"

namespace dalang {
namespace {

using Tokens = std::vector<Token>;

/// From the token after a bracket: the index of the one that closes it or, if asked, of a comma before that.
size_t find_end(const Tokens& tokens, size_t index, bool at_comma = false) {
  for (int depth = 0; index < tokens.size(); ++index) {
    const Token& token = tokens[index];
    if (token.is('(') || token.is('[') || token.is('{')) ++depth;
    if (token.is(')') || token.is(']') || token.is('}')) --depth;
    if (depth < 0 || (depth == 0 && at_comma && token.is(','))) break;
  }
  return index;
}

bool is_call_at(const Tokens& tokens, size_t index) {
  return index + 1 < tokens.size() && tokens[index + 1].is('(') &&
         (tokens[index].kind == Token::Kind::Word || tokens[index].kind == Token::Kind::QuotedName);
}

/// The index of the last token of the FILTER and OVER clauses that follow the token `last`.
size_t end_of_clauses(const Tokens& tokens, size_t last) {
  if (is_call_at(tokens, last + 1) && tokens[last + 1].is_word("filter")) last = find_end(tokens, last + 3);
  if (last + 2 >= tokens.size() || !tokens[last + 1].is_word("over")) return last;
  return tokens[last + 2].is('(') ? find_end(tokens, last + 3) : last + 2;
}

/// The sum and the count would each evaluate it, and so see different rows.
void refuse_volatile(const QueryText& text, size_t first, size_t last) {
  const Tokens& tokens = text.tokens();
  for (size_t i = first; i < last; ++i) {
    if (!is_call_at(tokens, i) || tokens[i].is_word("error")) continue;
    if (!is_volatile(*make_test(to_lower(tokens[i].text), {}))) continue;
    throw text.error_at(tokens[i].start, "decimal_avg cannot take a volatile function. Compute it in a subquery.");
  }
}

}  // namespace

std::string spell_out_decimal_averages(const QueryText& text) {
  const Tokens& tokens = text.tokens();
  const auto between = [&](size_t start, size_t end) { return text.original().substr(start, end - start); };
  for (size_t name = 0; name < tokens.size(); ++name) {
    if (!is_call_at(tokens, name) || !equals_ignoring_case(tokens[name].text, "decimal_avg")) continue;
    const size_t close = find_end(tokens, name + 2);
    const size_t last = end_of_clauses(tokens, close);
    if (last >= tokens.size()) break;
    refuse_volatile(text, name + 2, last);
    if (last == close && !tokens[name + 2].is_word("distinct")) continue;
    const size_t comma = find_end(tokens, name + 2, true);
    if (comma == close || (name > 0 && tokens[name - 1].is('.'))) {
      throw text.error_at(tokens[name].start, "write this as decimal_avg(value, scale [, rounding]).");
    }
    const std::string call =
        between(tokens[name + 1].start, tokens[comma].start) + between(tokens[close].start, tokens[last].end);
    const std::string spelt =
        fmt::format("{0}decimal_div(sum{1}, count{1}{2}{3}", between(0, tokens[name].start), call,
                    between(tokens[comma].start, tokens[close].end), text.original().substr(tokens[last].end));
    return spell_out_decimal_averages(QueryText(spelt, text.author()));
  }
  return text.original();
}

}  // namespace dalang
