// DuckDB's regular expressions are RE2's. Other engines have their own, with another syntax.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "dalang/export.h"

namespace DALANG_API dalang {

enum class RegexFlavor : uint8_t {
  Postgres,  ///< It matches the same texts, though not always at the same place, and has no capturing group.
  Java,      ///< It finds the same match and groups. Since it backtracks, no group may repeat without a bound.
};

struct TranslatedRegex {
  /// Of the pattern's own characters, only ASCII letters and digits appear unescaped, so it has no quote.
  std::string text;
  int groups = 0;  ///< Those that capture in the pattern.
  bool may_match_nothing = false;
};

/// Nothing if the UTF-8 `pattern` is malformed, or goes beyond characters, classes, groups, alternatives, repeats and
/// anchors.
std::optional<TranslatedRegex> translate_regex(std::string_view pattern, RegexFlavor flavor);

}  // namespace DALANG_API dalang
