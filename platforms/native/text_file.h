// The bytes of one text file, in chunks of whole lines.
#pragma once

#include <filesystem>
#include <stop_token>
#include <string>

#include "workers.h"

namespace dalang::native {

/// It fits in a core's cache.
constexpr size_t kChunkBytes = 256 << 10;

/// An open file. All of it throws SourceError.
class TextFile {
 public:
  explicit TextFile(std::filesystem::path path);
  TextFile(const TextFile&) = delete;
  TextFile& operator=(const TextFile&) = delete;
  ~TextFile();

  /// The lines that start in one chunk of a regular file of `size` bytes, with their ends. They lie in `buffer`.
  std::string_view read_chunk(size_t chunk, size_t size, std::string& buffer, const Halt& halt) const;
  /// The next lines of a pipe or a device, as soon as there are any or it ends.
  std::string read_on(const std::stop_token& stop);
  bool has_ended() const { return ended_; }
  /// Whether a pipe has bytes that can be read without waiting.
  bool is_ready() const;

 private:
  /// Reads to the place in `buffer`, which grows if needed. Returns less than `count` only at the end of the file.
  size_t read_at(size_t offset, size_t count, std::string& buffer, size_t place) const;
  /// Appends to rest_. False at the end.
  bool receive(const std::stop_token& stop);
  /// Checks that the file's first bytes are text, and leaves out a byte order mark.
  std::string_view checked_start(std::string_view bytes) const;
  [[noreturn]] void fail(const std::string& reason) const;

  std::filesystem::path path_;
  int descriptor_;
  std::string rest_;
  bool started_ = false;
  bool ended_ = false;
};

}  // namespace dalang::native
