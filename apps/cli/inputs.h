// What the arguments ask for, in the library's terms. All of these throw UsageError.
#pragma once

#include "arguments.h"
#include "dalang/context.h"

namespace dalang::cli {

/// The file's, then the environment's, then the flags'.
Settings settings_from(const Arguments& arguments);
dalang::Arguments parameters_from(const Arguments& arguments);
Output output_from(const Arguments& arguments);

struct GivenProgram {
  ProgramText source;
  std::optional<std::string> pinned_plan;
};

/// From the argument, the files or standard input. Throws SourceError if they cannot be read.
GivenProgram program_from(const Arguments& arguments);

}  // namespace dalang::cli
