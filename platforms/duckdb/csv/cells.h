// What the text of one cell may be, and how messages show it.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace dalang::duck {

/// Any byte of a character outside ASCII counts.
inline bool is_letter(char c) { return static_cast<unsigned char>((c | 0x20) - 'a') < 26 || (c & 0x80) != 0; }

/// Without the spaces, tabs and no-break spaces around it.
inline std::string_view without_padding(std::string_view text) {
  constexpr std::string_view kNoBreak = "\u00A0";
  const auto is_blank = [](char c) { return c == ' ' || c == '\t'; };
  while (!text.empty() && (is_blank(text.front()) || text.starts_with(kNoBreak))) {
    text.remove_prefix(is_blank(text.front()) ? 1 : kNoBreak.size());
  }
  while (!text.empty() && (is_blank(text.back()) || text.ends_with(kNoBreak))) {
    text.remove_suffix(is_blank(text.back()) ? 1 : kNoBreak.size());
  }
  return text;
}

/// Whether it is one of the usual words for a value that is missing, as `n/a`.
bool is_missing_mark(std::string_view text);

/// `true` or `false`, in any case. If `lenient`, also `yes`, `t`, `y`, `1` and their opposites.
std::optional<bool> read_boolean(std::string_view text, bool lenient);

/// Whether it is a number, a date, a time or a boolean in some spelling.
bool is_typed_value(std::string_view text);

bool is_ascii(std::string_view text);
/// In quotes, cut short, and safe to print.
std::string shown_text(std::string_view text);
/// `x.csv: line 5`.
std::string shown_place(const std::filesystem::path& file, int64_t line);

}  // namespace dalang::duck
