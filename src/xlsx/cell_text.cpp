#include "xlsx/cell_text.h"

#include <fmt/format.h>

#include <charconv>
#include <optional>

namespace dalang::xlsx {
namespace {

constexpr size_t kEscapeSize = 7;

/// The UTF-16 unit of the escape that `text` starts with.
std::optional<char32_t> escaped_unit(std::string_view text) {
  if (text.size() < kEscapeSize || !text.starts_with("_x") || text[kEscapeSize - 1] != '_') return std::nullopt;
  uint16_t unit = 0;
  const char* end = text.data() + kEscapeSize - 1;
  return std::from_chars(text.data() + 2, end, unit, 16).ptr == end ? std::optional<char32_t>(unit) : std::nullopt;
}

bool is_high_surrogate(char32_t unit) { return unit >> 10 == 0xD800 >> 10; }
bool is_low_surrogate(char32_t unit) { return unit >> 10 == 0xDC00 >> 10; }

void append_utf8(char32_t point, std::string& text) {
  if (point < 0x80) {
    text += static_cast<char>(point);
    return;
  }
  const int more = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  text += static_cast<char>(0xFF80 >> more | point >> 6 * more);
  for (int i = more - 1; i >= 0; --i) text += static_cast<char>(0x80 | (point >> 6 * i & 0x3F));
}

/// Also true where the escape of a control character that follows would complete one.
bool looks_like_escape(std::string_view text) {
  if (text.size() < kEscapeSize || text[1] != 'x') return false;
  return escaped_unit(std::string(text.substr(0, kEscapeSize - 1)) + "_") &&
         (text[kEscapeSize - 1] == '_' || static_cast<unsigned char>(text[kEscapeSize - 1]) < ' ' ||
          text[kEscapeSize - 1] == '\xEF');
}

}  // namespace

void append_escaped(std::string_view text, std::string& xml) {
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    if (byte == '&' || byte == '<' || byte == '>' || byte == '"' || byte == '\r') {
      fmt::format_to(std::back_inserter(xml), "&#{};", byte);
    } else if ((byte < ' ' && byte != '\t' && byte != '\n') || (byte == '_' && looks_like_escape(text.substr(i)))) {
      fmt::format_to(std::back_inserter(xml), "_x{:04X}_", byte);
    } else if (byte == 0xEF && (text.substr(i, 3) == "\xEF\xBF\xBE" || text.substr(i, 3) == "\xEF\xBF\xBF")) {
      i += 2;
      xml += text[i] == '\xBE' ? "_xFFFE_" : "_xFFFF_";
    } else {
      xml += text[i];
    }
  }
}

std::string unescaped(std::string text) {
  if (text.find("_x") == std::string::npos) return text;
  std::string plain;
  for (std::string_view rest = text; !rest.empty();) {
    const auto unit = escaped_unit(rest);
    const auto low = unit && is_high_surrogate(*unit) ? escaped_unit(rest.substr(kEscapeSize)) : std::nullopt;
    if (low && is_low_surrogate(*low)) {
      append_utf8(0x10000 + ((*unit & 0x3FF) << 10 | (*low & 0x3FF)), plain);
      rest.remove_prefix(2 * kEscapeSize);
    } else if (unit && !is_high_surrogate(*unit) && !is_low_surrogate(*unit)) {
      append_utf8(*unit, plain);
      rest.remove_prefix(kEscapeSize);
    } else {
      plain += rest[0];
      rest.remove_prefix(1);
    }
  }
  return plain;
}

size_t utf16_length(std::string_view text) {
  size_t units = 0;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if ((byte & 0xC0) != 0x80) units += byte >= 0xF0 ? 2 : 1;
  }
  return units;
}

}  // namespace dalang::xlsx
