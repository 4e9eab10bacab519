// The files of the run log. Everything here throws SourceError, with the file's name.
#pragma once

#include <filesystem>
#include <optional>

#include "support/file_descriptor.h"

namespace dalang {

/// Tells whether a file was changed.
struct FileState {
  int64_t bytes = 0;
  int64_t modified_ns = 0;
  bool operator==(const FileState&) const = default;
};

/// A regular file, which only its owner can read if it is made here.
class PrivateFile {
 public:
  enum class Mode : uint8_t { Read, Update };

  /// Nothing if there is none.
  static std::optional<PrivateFile> open(const std::filesystem::path& path, Mode mode);
  /// An empty file that takes the place of `path` on publish(). The folder's lock must be held.
  static PrivateFile draft(const std::filesystem::path& path);
  /// Holds an exclusive lock for as long as it is open. It does not wait long, since the holder may be suspended.
  static PrivateFile lock(const std::filesystem::path& path);
  /// Removes it and any draft of it.
  static void remove(const std::filesystem::path& path);

  FileState state() const;
  /// Fewer bytes at its end.
  std::string read(int64_t offset, size_t bytes) const;
  std::string read_all() const { return read(0, state().bytes); }
  void write(int64_t offset, std::string_view bytes);
  /// All of the bytes or none.
  void append(std::string_view bytes);
  void resize(int64_t bytes);
  void publish();

 private:
  PrivateFile(std::filesystem::path path, FileDescriptor file) : path_(std::move(path)), file_(std::move(file)) {}

  std::filesystem::path path_;
  FileDescriptor file_;
};

/// Makes it and its parents, for the user alone.
void make_private_folder(const std::filesystem::path& folder);

}  // namespace dalang
