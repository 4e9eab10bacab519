#include "output/temporary_file.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <random>

namespace dalang {

TemporaryFile::TemporaryFile(const std::filesystem::path& directory, mode_t mode) {
  // Not mkstemp(), which would ignore the umask that a new output file should follow.
  std::random_device random;
  while (!file_) {
    path_ = std::filesystem::absolute(directory / fmt::format(".dalang-{:08x}.part", random()));
    file_ = FileDescriptor(::open(path_.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, mode));
    if (!file_ && errno != EEXIST) throw std::system_error(errno, std::generic_category());
  }
}

TemporaryFile::~TemporaryFile() {
  if (!path_.empty()) ::unlink(path_.c_str());
}

void TemporaryFile::move_to(const std::filesystem::path& target) {
  if (!file_.close()) throw std::system_error(errno, std::generic_category());
  std::filesystem::rename(path_, target);
  path_.clear();
}

}  // namespace dalang
