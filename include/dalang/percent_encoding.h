// The escapes of URLs.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "dalang/export.h"

namespace DALANG_API dalang {

/// Writes `%XX` for each byte but the letters and digits of ASCII, `-`, `_` and `.`.
std::string percent_encoded(std::string_view text);

/// Undoes `%XX`. Nothing if one is malformed.
std::optional<std::string> percent_decoded(std::string_view text);

}  // namespace DALANG_API dalang
