// SQLite's own text functions stop at a zero byte, and change case in ways that depend on the build.
#include "dalang/text.h"

#include <algorithm>

#include "code_points.h"
#include "functions.h"

namespace dalang::sqlite {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr int64_t kFarthest = std::numeric_limits<uint32_t>::max();
/// Unicode's space separators.
constexpr std::string_view kSpaces =
    " \u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000";

int64_t length_of(std::string_view text) { return static_cast<int64_t>(utf8_length(text)); }

/// The code points from `start` up to `end`, either of which may be outside the text.
std::string_view slice(std::string_view text, int64_t start, int64_t end) {
  const size_t first = advance(text, 0, start);
  return text.substr(first, advance(text, first, end - std::max<int64_t>(start, 0)) - first);
}

int64_t position_arg(const Invocation& call, int arg) {
  const int64_t number = call.integer(arg);
  if (number > kFarthest || number < -kFarthest - 1) {
    throw DataError("a substring's offset or length is outside of the supported range");
  }
  return number;
}

void length(const Invocation& call) { call.give_integer(length_of(call.text(0))); }
void byte_length(const Invocation& call) { call.give_integer(static_cast<int64_t>(call.text(0).size())); }

/// (text, position[, length]). A negative position counts from the end, and a negative length goes backwards.
void substring(const Invocation& call) {
  const std::string_view text = call.text(0);
  const int64_t position = position_arg(call, 1);
  const int64_t count = call.count() > 2 ? position_arg(call, 2) : kFarthest;
  const int64_t start = position < 0 ? length_of(text) + position : position - 1;
  call.give_text(slice(text, std::min(start, start + count), std::max(start, start + count)));
}

/// A negative count says how many code points to leave out.
void left(const Invocation& call) {
  const std::string_view text = call.text(0);
  call.give_text(slice(text, 0, call.integer(1) < 0 ? length_of(text) + call.integer(1) : position_arg(call, 1)));
}

void right(const Invocation& call) {
  const std::string_view text = call.text(0);
  const int64_t count = std::max(call.integer(1), -kFarthest);
  call.give_text(text.substr(advance(text, 0, count < 0 ? -count : length_of(text) - count)));
}

void position(const Invocation& call) {
  const std::string_view text = call.text(0);
  const size_t start = text.find(call.text(1));
  call.give_integer(start == kNowhere ? 0 : length_of(text.substr(0, start)) + 1);
}

void replace(const Invocation& call) {
  if (call.text(1).empty()) return call.give_text(call.text(0));
  call.give_text(replace_all(call.text(0), call.text(1), call.text(2)));
}

/// (text, code points, their replacements)
void translate(const Invocation& call) {
  std::string result;
  for (std::string_view rest = call.text(0); !rest.empty();) {
    const std::string_view next = take_code_point(rest);
    const size_t found = call.text(1).find(next);
    const int64_t index = found == kNowhere ? 0 : length_of(call.text(1).substr(0, found));
    result += found == kNowhere ? next : slice(call.text(2), index, index + 1);
  }
  call.give_text(result);
}

/// (text[, the code points to remove])
template <bool kLeft, bool kRight>
void trim(const Invocation& call) {
  std::string_view text = call.text(0);
  const std::string_view unwanted = call.count() > 1 ? call.text(1) : kSpaces;
  for (std::string_view rest = text; kLeft && !rest.empty() && unwanted.find(take_code_point(rest)) != kNowhere;) {
    text = rest;
  }
  while (kRight && !text.empty()) {
    size_t last = text.size() - 1;
    while (is_continuation(text[last])) --last;
    if (unwanted.find(text.substr(last)) == kNowhere) break;
    text = text.substr(0, last);
  }
  call.give_text(text);
}

template <HelperState::Case kCase>
void change_case(const Invocation& call) {
  constexpr char kFirst = kCase == HelperState::Case::Upper ? 'a' : 'A';
  std::string result;
  for (std::string_view rest = call.text(0); !rest.empty();) {
    const std::string_view next = take_code_point(rest);
    if (next.size() > 1) {
      result += call.state().in_case(kCase, code_point_of(next));
    } else {
      result +=
          static_cast<char>(next[0] >= kFirst && next[0] <= kFirst + ('z' - 'a') ? next[0] ^ ('a' ^ 'A') : next[0]);
    }
  }
  call.give_text(result);
}

/// `count` copies of `text`, if SQLite can hold them.
std::optional<std::string> repeated(const Invocation& call, std::string_view text, int64_t count) {
  if (Int128{count} * text.size() > sqlite3_limit(sqlite3_context_db_handle(call.context()), SQLITE_LIMIT_LENGTH, -1)) {
    sqlite3_result_error_toobig(call.context());
    return {};
  }
  std::string copies;
  for (; count > 0 && !text.empty(); --count) copies += text;
  return copies;
}

void repeat(const Invocation& call) {
  if (const auto copies = repeated(call, call.text(0), call.integer(1))) call.give_text(*copies);
}

/// (text, length, filling)
template <bool kLeft>
void pad(const Invocation& call) {
  const std::string kept(slice(call.text(0), 0, call.integer(1)));
  const int64_t missing = call.integer(1) - length_of(kept);
  if (missing <= 0) return call.give_text(kept);
  const std::string_view filling = call.text(2);
  if (filling.empty()) throw DataError(std::string("insufficient padding in ") + (kLeft ? "lpad" : "rpad"));
  auto padding = repeated(call, filling, missing / length_of(filling));
  if (!padding) return;
  *padding += slice(filling, 0, missing % length_of(filling));
  call.give_text(kLeft ? *padding + kept : kept + *padding);
}

/// DuckDB keeps grapheme clusters whole. Before the combining marks, only CR LF is one of several code points.
void reverse(const Invocation& call) {
  constexpr char32_t kFirstMark = 0x300;
  std::string result(call.text(0).size(), '\0');
  for (std::string_view rest = call.text(0); !rest.empty();) {
    const std::string_view next = take_code_point(rest);
    if (next == "\r" || code_point_of(next) >= kFirstMark) {
      return call.give_text(std::get<std::string>(call.state().ask("reverse($1)", call.text(0))));
    }
    result.replace(rest.size(), next.size(), next);
  }
  call.give_text(result);
}

/// (text, separator): a list for dl_part. An empty separator splits into code points, and a NULL one does not split.
void split_text(const Invocation& call) {
  if (call.is_null(0)) return;
  std::string_view rest = call.text(0);
  const std::string_view separator = call.text(1);
  std::string list;
  while (true) {
    const size_t end = call.is_null(1) ? kNowhere : separator.empty() ? advance(rest, 0, 1) : rest.find(separator);
    list.append(rest.substr(0, end)).push_back(kEndOfItem);
    if (end >= rest.size()) return call.give_blob(list);
    rest.remove_prefix(end + separator.size());
  }
}

/// (list, a position from either end)
void part(const Invocation& call) {
  std::string_view list = blob_of(call.value(0));
  const int64_t count = std::ranges::count(list, kEndOfItem);
  int64_t index = call.integer(1) < 0 ? count + call.integer(1) : call.integer(1) - 1;
  if (index < 0 || index >= count) return;
  for (; index > 0; --index) list.remove_prefix(list.find(kEndOfItem) + 1);
  call.give_text(list.substr(0, list.find(kEndOfItem)));
}

/// (separator, texts...), leaving out the texts that are NULL.
void concat_with(const Invocation& call) {
  if (call.is_null(0)) return;
  std::vector<std::string> texts;
  for (int arg = 1; arg < call.count(); ++arg) {
    if (!call.is_null(arg)) texts.emplace_back(call.text(arg));
  }
  call.give_text(join(texts, call.text(0)));
}

template <int64_t kOfEmpty>
void first_code_point(const Invocation& call) {
  std::string_view text = call.text(0);
  call.give_integer(text.empty() ? kOfEmpty : int64_t{code_point_of(take_code_point(text))});
}

void character(const Invocation& call) {
  const int64_t number = call.integer(0);
  if (number < 0 || number > 0x10ffff || (number >= 0xd800 && number <= 0xdfff)) {
    throw DataError("invalid UTF8 codepoint " + std::to_string(number));
  }
  std::string text;
  append_code_point(text, static_cast<char32_t>(number));
  call.give_text(text);
}

int compare_bytes(void* /*state*/, int left_size, const void* left, int right_size, const void* right) noexcept {
  return std::string_view(static_cast<const char*>(left), left_size)
      .compare(std::string_view(static_cast<const char*>(right), right_size));
}

}  // namespace

void register_text(const Registrar& registrar) {
  registrar.scalar<length>("dl_length", 1);
  registrar.scalar<byte_length>("dl_strlen", 1);
  registrar.scalar<substring>("dl_substring", kAnyCount);
  registrar.scalar<left>("dl_left", 2);
  registrar.scalar<right>("dl_right", 2);
  registrar.scalar<position>("dl_instr", 2);
  registrar.scalar<replace>("dl_replace", 3);
  registrar.scalar<translate>("dl_translate", 3);
  registrar.scalar<trim<true, true>>("dl_trim", kAnyCount);
  registrar.scalar<trim<true, false>>("dl_ltrim", kAnyCount);
  registrar.scalar<trim<false, true>>("dl_rtrim", kAnyCount);
  registrar.scalar<change_case<HelperState::Case::Lower>>("dl_lower", 1);
  registrar.scalar<change_case<HelperState::Case::Upper>>("dl_upper", 1);
  registrar.scalar<repeat>("dl_repeat", 2);
  registrar.scalar<pad<true>>("dl_lpad", 3);
  registrar.scalar<pad<false>>("dl_rpad", 3);
  registrar.scalar<reverse>("dl_reverse", 1);
  registrar.scalar<split_text, Nulls::Given>("dl_split", 2);
  registrar.scalar<part>("dl_part", 2);
  registrar.scalar<concat_with, Nulls::Given>("dl_concat_ws", kAnyCount);
  registrar.scalar<first_code_point<0>>("dl_ascii", 1);
  registrar.scalar<first_code_point<-1>>("dl_unicode", 1);
  registrar.scalar<character>("dl_chr", 1);
  registrar.collation(kUtf8Collation, compare_bytes);
}

}  // namespace dalang::sqlite
