#include "context/wayang/java_text.h"

#include <charconv>
#include <cstdint>

namespace dalang {
namespace {

/// The number that follows `prefix` at the start of `text`, in exactly that many hexadecimal digits.
std::optional<uint32_t> take_hex(std::string_view& text, std::string_view prefix, size_t digits) {
  if (!text.starts_with(prefix) || text.size() < prefix.size() + digits) return std::nullopt;
  const std::string_view hex = text.substr(prefix.size(), digits);
  uint32_t number = 0;
  if (std::from_chars(hex.data(), hex.data() + hex.size(), number, 16).ptr != hex.data() + digits) return std::nullopt;
  text.remove_prefix(prefix.size() + digits);
  return number;
}

}  // namespace

void append_utf8(char32_t code, std::string& out) {
  if (code < 0x80) {
    out += static_cast<char>(code);
    return;
  }
  const unsigned following = 1U + (code >= 0x800 ? 1U : 0U) + (code >= 0x10000 ? 1U : 0U);
  out += static_cast<char>((0xFF80U >> following) | (code >> (6 * following)));
  for (unsigned i = following; i > 0; --i) out += static_cast<char>(0x80U | ((code >> (6 * (i - 1))) & 0x3FU));
}

std::optional<char32_t> take_unicode_escape(std::string_view& text) {
  constexpr uint32_t kHigh = 0xD800;
  constexpr uint32_t kLow = 0xDC00;
  constexpr uint32_t kEnd = 0xE000;
  const auto first = take_hex(text, "\\u", 4);
  if (!first || *first < kHigh || *first >= kEnd) return first;
  const auto second = take_hex(text, "\\u", 4);
  if (*first >= kLow || !second || *second < kLow || *second >= kEnd) return std::nullopt;
  return 0x10000 + ((*first - kHigh) << 10U) + (*second - kLow);
}

std::string without_file_scheme(std::string_view text) {
  for (const std::string_view start : {"file://localhost/", "file:///", "file:/"}) {
    if (!text.starts_with(start) || text.substr(start.size()).starts_with('/')) continue;
    const std::string_view path = text.substr(start.size() - 1);
    return percent_decoded(path).value_or(std::string(path));
  }
  return std::string(text.starts_with("file:") && !text.starts_with("file://") ? text.substr(text.find(':') + 1)
                                                                               : text);
}

}  // namespace dalang
