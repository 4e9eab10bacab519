// Steps through text that is known to be valid UTF-8.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace dalang::sqlite {

inline bool is_continuation(char byte) { return (byte & 0xc0) == 0x80; }

/// The position `count` code points after `position`, or the end.
inline size_t advance(std::string_view text, size_t position, int64_t count) {
  for (; count > 0 && position < text.size(); --count) {
    ++position;
    while (position < text.size() && is_continuation(text[position])) ++position;
  }
  return position;
}

/// Removes the first code point, and gives its bytes.
inline std::string_view take_code_point(std::string_view& text) {
  const std::string_view first = text.substr(0, advance(text, 0, 1));
  text.remove_prefix(first.size());
  return first;
}

/// The number of the one code point in `bytes`.
inline char32_t code_point_of(std::string_view bytes) {
  char32_t number = static_cast<uint8_t>(bytes[0]) & (0xffU >> (bytes.size() == 1 ? 0 : bytes.size()));
  for (const char byte : bytes.substr(1)) number = number << 6 | (byte & 0x3fU);
  return number;
}

inline void append_code_point(std::string& text, char32_t number) {
  if (number < 0x80) return text.push_back(static_cast<char>(number));
  int continuations = 1 + (number >= 0x800 ? 1 : 0) + (number >= 0x10000 ? 1 : 0);
  text.push_back(static_cast<char>(0xff80U >> continuations | number >> 6 * continuations));
  while (continuations-- > 0) text.push_back(static_cast<char>(0x80 | (number >> 6 * continuations & 0x3f)));
}

}  // namespace dalang::sqlite
