#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "dalang/export.h"

namespace DALANG_API dalang {

/// A text that changes with every write to the file, and when another takes its place. Nothing where that cannot be
/// promised: just after a write, and for what is no regular file. It never opens the file.
std::optional<std::string> file_version(const std::filesystem::path& path);

}  // namespace DALANG_API dalang
