#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "dalang/export.h"

namespace DALANG_API dalang {

/// The file that `path` names, or those of a folder or a glob, in the order of their names. Within folders, names
/// that start with `.` or `_` are left out. Throws SourceError if there is no such path, or the glob matches nothing.
std::vector<std::filesystem::path> list_files(const std::string& path);

}  // namespace DALANG_API dalang
