// The escapes and URLs that Java programs have in their settings.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "dalang/percent_encoding.h"

namespace dalang {

void append_utf8(char32_t code, std::string& out);

/// Takes `\uXXXX`, or the two that make a surrogate pair, off the start of `text`. Nothing if it is malformed.
std::optional<char32_t> take_unicode_escape(std::string_view& text);

/// The path of a `file:` URL. Any other text is returned as it is.
std::string without_file_scheme(std::string_view text);

}  // namespace dalang
