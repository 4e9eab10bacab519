// Small text helpers that plugins share with the core.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "dalang/export.h"

namespace DALANG_API dalang {

/// Lower-cases ASCII letters only, as SQL does for names.
std::string to_lower(std::string_view text);
bool equals_ignoring_case(std::string_view a, std::string_view b);
std::string_view trim(std::string_view text);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
/// Splits at each separator and trims the parts. Empty parts are left out.
std::vector<std::string> split(std::string_view text, char separator);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

/// Standard SQL quoting: "name" and 'text'.
std::string quote_name(std::string_view name);
std::string quote_text(std::string_view text);

bool is_utf8(std::string_view text);
/// With U+FFFD for each byte that is not UTF-8.
std::string mended_utf8(std::string_view text);
/// The number of code points.
size_t utf8_length(std::string_view text);
/// Writes control characters as escapes, so that users' text cannot drive a terminal or break a line.
std::string printable(std::string_view text);

/// ` Did you mean "x"?` for the candidate nearest to `name`, or nothing when none is near.
std::string did_you_mean(std::string_view name, const std::vector<std::string>& candidates);

}  // namespace DALANG_API dalang
