// Text in a workbook's XML, where `_x001B_` stands for a character that XML cannot hold.
#pragma once

#include <string>
#include <string_view>

namespace dalang::xlsx {

/// Appends UTF-8 text, escaped for an element or an attribute.
void append_escaped(std::string_view text, std::string& xml);
/// The text that the XML parser's stands for.
std::string unescaped(std::string text);

/// As spreadsheets count it.
size_t utf16_length(std::string_view text);

}  // namespace dalang::xlsx
