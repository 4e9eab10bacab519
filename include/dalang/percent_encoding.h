// The escapes of URLs.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "dalang/export.h"

namespace DALANG_API dalang {

/// Undoes `%XX`. Nothing if one is malformed.
std::optional<std::string> percent_decoded(std::string_view text);

}  // namespace DALANG_API dalang
