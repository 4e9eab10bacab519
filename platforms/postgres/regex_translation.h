// DuckDB's regular expressions are RE2's. The server has an engine of its own, with another syntax.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace dalang::postgres {

/// The server's expression that matches the same texts as the UTF-8 `pattern`, though not always at the same place.
/// Nothing if the pattern is malformed, or goes beyond characters, classes, groups, alternatives, repeats and anchors.
/// Of the pattern's own characters, only ASCII letters and digits appear unescaped, so the result is safe in quotes.
std::optional<std::string> translate_regex(std::string_view pattern);

}  // namespace dalang::postgres
