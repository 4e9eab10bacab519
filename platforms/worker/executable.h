// What a program's file needs in order to run.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

namespace dalang::worker {

/// What a command prints, or nothing if it fails. `environment` is besides this process's.
std::optional<std::string> output_of(const std::vector<std::string>& command,
                                     const std::map<std::string, std::string>& environment,
                                     const std::stop_token& stop);

/// The shared libraries that it loads, by the names under which it asks for them, but for those of glibc. None for a
/// script, a static program, and one that does not run here.
std::map<std::string, std::filesystem::path> libraries_of(const std::filesystem::path& program,
                                                          const std::map<std::string, std::string>& environment,
                                                          const std::stop_token& stop);

/// The start of a shared library that is enough to load it: what follows is symbols and debugging information.
struct LoadedPart {
  int64_t bytes = 0;
  std::string header;  ///< In place of its first bytes. It refers to nothing past the end.
};
std::optional<LoadedPart> loaded_part(const std::filesystem::path& library);

}  // namespace dalang::worker
