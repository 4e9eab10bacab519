// SQLite's own LIKE stops at a zero byte, and ignores case in ways that depend on the build.
#include "code_points.h"
#include "functions.h"

namespace dalang::sqlite {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

struct Wildcards {
  char one;
  char any;
};
constexpr Wildcards kWritten = {'_', '%'};
/// For a pattern whose escapes were taken out. UTF-8 never has these bytes.
constexpr Wildcards kUnescaped = {'\xfe', '\xff'};

/// Where a piece of a pattern without `%` ends if it matches at `position`.
size_t match_at(std::string_view text, size_t position, std::string_view piece, char one) {
  for (const char wanted : piece) {
    if (position == text.size() || (wanted != one && wanted != text[position])) return kNowhere;
    position = wanted == one ? advance(text, position, 1) : position + 1;
  }
  return position;
}

/// Where the piece's first match from `position` on ends. With `at_end`, only one that ends the text counts.
size_t search(std::string_view text, size_t position, std::string_view piece, char one, bool at_end) {
  if (piece.find(one) == kNowhere) {
    if (at_end) return text.substr(position).ends_with(piece) ? text.size() : kNowhere;
    const size_t start = text.find(piece, position);
    return start == kNowhere ? kNowhere : start + piece.size();
  }
  for (; position < text.size(); position = advance(text, position, 1)) {
    const size_t end = match_at(text, position, piece, one);
    if (at_end ? end == text.size() : end != kNowhere) return end;
  }
  return kNowhere;
}

/// The first match of a piece leaves the most text for the rest, so nothing is ever tried again.
bool matches(std::string_view text, std::string_view pattern, Wildcards wildcards) {
  size_t wildcard = pattern.find(wildcards.any);
  size_t position = match_at(text, 0, pattern.substr(0, wildcard), wildcards.one);
  while (wildcard != kNowhere && position != kNowhere) {
    pattern.remove_prefix(wildcard + 1);
    wildcard = pattern.find(wildcards.any);
    position = search(text, position, pattern.substr(0, wildcard), wildcards.one, wildcard == kNowhere);
  }
  return position == text.size();
}

void like(const Invocation& call) { call.give_boolean(matches(call.text(0), call.text(1), kWritten)); }

/// (text, pattern, an escape of one byte that is no wildcard). DuckDB takes an empty escape for the zero byte.
void like_escape(const Invocation& call) {
  const char escape = call.text(2).empty() ? '\0' : call.text(2)[0];
  std::string pattern;
  bool escaped = false;
  for (const char byte : call.text(1)) {
    if (escaped || (byte != escape && byte != kWritten.one && byte != kWritten.any)) {
      pattern += byte;
    } else if (byte != escape) {
      pattern += byte == kWritten.one ? kUnescaped.one : kUnescaped.any;
    }
    escaped = !escaped && byte == escape;
  }
  if (!escaped) return call.give_boolean(matches(call.text(0), pattern, kUnescaped));
  // DuckDB objects only when a match gets that far with text to spare.
  if (matches(call.text(0), pattern + kUnescaped.one + kUnescaped.any, kUnescaped)) {
    throw DataError("a LIKE pattern must not end with its escape character");
  }
  call.give_boolean(false);
}

void starts_with(const Invocation& call) { call.give_boolean(call.text(0).starts_with(call.text(1))); }
void ends_with(const Invocation& call) { call.give_boolean(call.text(0).ends_with(call.text(1))); }
void contains(const Invocation& call) { call.give_boolean(call.text(0).find(call.text(1)) != kNowhere); }

}  // namespace

void register_patterns(const Registrar& registrar) {
  registrar.scalar<like>("dl_like", 2);
  registrar.scalar<like_escape>("dl_like", 3);
  registrar.scalar<starts_with>("dl_starts_with", 2);
  registrar.scalar<ends_with>("dl_ends_with", 2);
  registrar.scalar<contains>("dl_contains", 2);
}

}  // namespace dalang::sqlite
