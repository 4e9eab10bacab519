#include "dalang/platform/file_version.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <ctime>

namespace dalang {

std::optional<std::string> file_version(const std::filesystem::path& path) {
  // Some file systems give two writes within this time the same stamp.
  constexpr std::time_t kSettlingSeconds = 2;
  struct stat file{};
  if (::stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) return std::nullopt;
  if (std::time(nullptr) - file.st_mtim.tv_sec <= kSettlingSeconds) return std::nullopt;
  return fmt::format("{} {} {} {}.{} {}.{}", file.st_dev, file.st_ino, file.st_size, file.st_mtim.tv_sec,
                     file.st_mtim.tv_nsec, file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
}

}  // namespace dalang
