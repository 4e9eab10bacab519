#pragma once

#include "dalang/platform/embedded.h"
#include "files.h"

namespace dalang::duck {

/// An input that reads these Arrow files, one after another, each time that it is scanned. Throws SourceError.
EmbeddedInput arrow_input(const std::vector<DataFile>& files);

}  // namespace dalang::duck
