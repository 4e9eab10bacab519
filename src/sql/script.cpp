#include "sql/script.h"

#include <algorithm>

#include "dalang/text.h"

namespace dalang {
namespace {

/// Moves a place past some text.
void advance(ScriptPiece& place, std::string_view text) {
  if (const size_t last = text.rfind('\n'); last != std::string_view::npos) {
    place.line += std::ranges::count(text, '\n');
    place.column = 1;
    text.remove_prefix(last + 1);
  }
  place.column += utf8_length(text);
}

/// The script's last token is a semicolon of ours, unless a quote or a comment took it in.
void check_closed(const QueryText& script) {
  const auto& tokens = script.tokens();
  const size_t end = tokens.empty() ? 0 : tokens.back().end;
  if (end < script.original().size()) {
    throw script.error_without_text(script.original().find("/*", end), "unterminated comment.");
  }
  if (!tokens.back().is(';')) throw script.error_without_text(tokens.back().start, "unterminated quoted text.");
}

}  // namespace

std::string ScriptPiece::in_place() const { return std::string(line - 1, '\n') + std::string(column - 1, ' ') + text; }

std::vector<ScriptPiece> split_script(std::string_view script) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (script.starts_with(kByteOrderMark)) script.remove_prefix(kByteOrderMark.size());
  const QueryText text(with_plain_blanks(script) + "\n;");
  check_closed(text);

  const std::string_view sql = text.original();
  const auto& tokens = text.tokens();
  std::vector<ScriptPiece> pieces;
  ScriptPiece place;
  size_t passed = 0;
  for (size_t first = 0, next = 0; first < tokens.size(); first = ++next) {
    while (!tokens[next].is(';')) ++next;
    if (next == first) continue;
    const size_t start = tokens[first].start;
    advance(place, sql.substr(passed, start - passed));
    passed = start;
    const std::string_view statement = sql.substr(start, tokens[next - 1].end - start);
    if (!is_utf8(statement) || statement.find('\0') != std::string_view::npos) {
      throw text.error_without_text(start, "the statement is not UTF-8 text without zero bytes.");
    }
    pieces.push_back({std::string(statement), place.line, place.column});
  }
  return pieces;
}

std::string one_statement(std::string_view sql) {
  const std::vector<ScriptPiece> pieces = split_script(sql);
  if (pieces.empty()) throw QueryError("the query is empty.");
  if (pieces.size() == 1) return pieces[0].in_place();
  const QueryText second(pieces[1].in_place());
  throw second.error_without_text(second.tokens()[0].start,
                                  "one query is needed here, and this is a second statement. Run a script with "
                                  "Context::execute() or `dalang sql`.");
}

ScriptPiece rest_from(const QueryText& text, const Token& first) {
  ScriptPiece piece{text.original().substr(first.start)};
  advance(piece, std::string_view(text.original()).substr(0, first.start));
  return piece;
}

}  // namespace dalang
