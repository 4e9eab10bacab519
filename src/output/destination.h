#pragma once

#include <stop_token>

#include "dalang/error.h"
#include "dalang/output.h"
#include "output/temporary_file.h"

namespace dalang {

/// Nobody reads the pipe any more, as after `| head`.
class PipeClosed : public Error {
 public:
  PipeClosed() : Error("the output's reader has gone") {}
};

/// Takes the bytes of a result. One thread uses it at a time. It throws SourceError, PipeClosed and Cancelled.
class Destination {
 public:
  Destination(const Output& output, std::stop_token stop);

  void write(std::string_view bytes);
  /// Sends what is buffered.
  void flush();
  /// Takes back all that was written, or returns false if some of it has reached its reader.
  bool restart();
  /// Writes what is buffered and replaces the target. Without this, a target file stays as it was.
  void commit();

  /// The file that will replace the target, for a writer that needs a path. Null for a device or a pipe.
  const TemporaryFile* staging_file() const { return staging_ ? &*staging_ : nullptr; }
  /// The cells in a line of the terminal. Nothing if this is not one, or does not say.
  std::optional<size_t> terminal_width() const;
  /// For messages.
  const std::string& name() const { return name_; }

 private:
  void open_staging_file(const std::filesystem::path& path, const std::filesystem::file_status& status);
  void open_device(const std::filesystem::path& path, bool is_pipe);
  void send(std::string_view bytes);
  void wait_until_writable() const;
  [[noreturn]] void fail(const std::string& reason) const;

  std::string name_;
  std::stop_token stop_;
  std::function<void()> before_terminal_write_;
  std::filesystem::path target_;
  std::optional<std::filesystem::perms> target_mode_;
  std::optional<TemporaryFile> staging_;
  FileDescriptor device_;
  int descriptor_ = STDOUT_FILENO;
  bool is_pipe_ = false;
  bool has_sent_ = false;
  std::string buffer_;
};

}  // namespace dalang
