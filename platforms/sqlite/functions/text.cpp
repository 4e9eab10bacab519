// SQLite's own text functions stop at a zero byte, and its LIKE ignores case in ways that depend on the build.
#include "dalang/text.h"

#include "functions.h"

namespace dalang::sqlite {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

/// The position `count` code points after `position`, or the end.
size_t advance(std::string_view text, size_t position, int64_t count) {
  for (; count > 0 && position < text.size(); --count) {
    ++position;
    while (position < text.size() && (text[position] & 0xc0) == 0x80) ++position;
  }
  return position;
}

/// Where a piece of a pattern without `%` ends if it matches at `position`.
size_t match_at(std::string_view text, size_t position, std::string_view piece) {
  for (const char wanted : piece) {
    if (position == text.size() || (wanted != '_' && wanted != text[position])) return kNowhere;
    position = wanted == '_' ? advance(text, position, 1) : position + 1;
  }
  return position;
}

/// Where the piece's first match from `position` on ends. With `at_end`, only one that ends the text counts.
size_t search(std::string_view text, size_t position, std::string_view piece, bool at_end) {
  if (piece.find('_') == kNowhere) {
    if (at_end) return text.substr(position).ends_with(piece) ? text.size() : kNowhere;
    const size_t start = text.find(piece, position);
    return start == kNowhere ? kNowhere : start + piece.size();
  }
  for (; position < text.size(); position = advance(text, position, 1)) {
    const size_t end = match_at(text, position, piece);
    if (at_end ? end == text.size() : end != kNowhere) return end;
  }
  return kNowhere;
}

/// The first match of a piece leaves the most text for the rest, so nothing is ever tried again.
bool matches(std::string_view text, std::string_view pattern) {
  size_t wildcard = pattern.find('%');
  size_t position = match_at(text, 0, pattern.substr(0, wildcard));
  while (wildcard != kNowhere && position != kNowhere) {
    pattern.remove_prefix(wildcard + 1);
    wildcard = pattern.find('%');
    position = search(text, position, pattern.substr(0, wildcard), wildcard == kNowhere);
  }
  return position == text.size();
}

void like(const Invocation& call) { call.give_boolean(matches(call.text(0), call.text(1))); }
void starts_with(const Invocation& call) { call.give_boolean(call.text(0).starts_with(call.text(1))); }
void ends_with(const Invocation& call) { call.give_boolean(call.text(0).ends_with(call.text(1))); }
void contains(const Invocation& call) { call.give_boolean(call.text(0).find(call.text(1)) != kNowhere); }
void length(const Invocation& call) { call.give_integer(static_cast<int64_t>(utf8_length(call.text(0)))); }

/// (text, a position from 1, a length from 0)
void substring(const Invocation& call) {
  const std::string_view text = call.text(0);
  const size_t start = advance(text, 0, call.integer(1) - 1);
  call.give_text(text.substr(start, advance(text, start, call.integer(2)) - start));
}

/// A negative count says how many code points to leave out.
void left(const Invocation& call) {
  const std::string_view text = call.text(0);
  const int64_t count = call.integer(1);
  call.give_text(text.substr(0, advance(text, 0, count < 0 ? static_cast<int64_t>(utf8_length(text)) + count : count)));
}

void right(const Invocation& call) {
  const std::string_view text = call.text(0);
  const int64_t count = call.integer(1);
  call.give_text(text.substr(advance(text, 0, count < 0 ? -count : static_cast<int64_t>(utf8_length(text)) - count)));
}

void position(const Invocation& call) {
  const std::string_view text = call.text(0);
  const size_t start = text.find(call.text(1));
  call.give_integer(start == kNowhere ? 0 : static_cast<int64_t>(utf8_length(text.substr(0, start))) + 1);
}

void replace(const Invocation& call) {
  if (call.text(1).empty()) return call.give_text(call.text(0));
  call.give_text(replace_all(std::string(call.text(0)), call.text(1), call.text(2)));
}

int compare_bytes(void* /*state*/, int left_size, const void* left, int right_size, const void* right) noexcept {
  return std::string_view(static_cast<const char*>(left), left_size)
      .compare(std::string_view(static_cast<const char*>(right), right_size));
}

}  // namespace

void register_text(const Registrar& registrar) {
  registrar.scalar<like>("dl_like", 2);
  registrar.scalar<starts_with>("dl_starts_with", 2);
  registrar.scalar<ends_with>("dl_ends_with", 2);
  registrar.scalar<contains>("dl_contains", 2);
  registrar.scalar<length>("dl_length", 1);
  registrar.scalar<substring>("dl_substring", 3);
  registrar.scalar<left>("dl_left", 2);
  registrar.scalar<right>("dl_right", 2);
  registrar.scalar<position>("dl_position", 2);
  registrar.scalar<replace>("dl_replace", 3);
  registrar.collation(kUtf8Collation, compare_bytes);
}

}  // namespace dalang::sqlite
