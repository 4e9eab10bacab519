#pragma once

#include <sys/types.h>

#include <filesystem>

#include "support/file_descriptor.h"

namespace dalang {

/// A new, hidden file that is removed with its owner, unless it was moved into place.
class TemporaryFile {
 public:
  /// Throws std::system_error, as does move_to().
  TemporaryFile(const std::filesystem::path& directory, mode_t mode);
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile();

  /// Absolute.
  const std::filesystem::path& path() const { return path_; }
  /// Open for appending.
  int descriptor() const { return file_.get(); }
  void move_to(const std::filesystem::path& target);

 private:
  std::filesystem::path path_;
  FileDescriptor file_;
};

}  // namespace dalang
