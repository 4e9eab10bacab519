// Parts of the library whose dependencies are slow to load. Each is a shared library that lies beside it.
#pragma once

#include <string>
#include <string_view>

#include "dalang/export.h"

namespace DALANG_API dalang {

/// Loads the module in `file` for good, and gives the address of its C function `entry`.
/// Throws Error, saying that it cannot load the support for `subject`.
void* module_entry(const std::string& file, const char* entry, std::string_view subject);

}  // namespace DALANG_API dalang
