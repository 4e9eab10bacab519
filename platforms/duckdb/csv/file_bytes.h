// The bytes of a file, unpacked if its first ones show gzip or zstd.
#pragma once

#include <filesystem>
#include <memory>

namespace dalang::duck {

class FileBytes {
 public:
  /// These throw SourceError, naming the file.
  static std::unique_ptr<FileBytes> open(const std::filesystem::path& path);
  virtual ~FileBytes() = default;

  /// Gives fewer only at the end.
  virtual size_t read(char* into, size_t count) = 0;
};

}  // namespace dalang::duck
