// What makes the write of a file or a folder all or nothing. Failed system calls throw std::system_error.
#pragma once

#include <filesystem>
#include <stop_token>

#include "support/file_descriptor.h"

namespace dalang {

/// A hidden, private folder beside a target, in which the target's next contents are made. Its name follows from the
/// target's, and it holds a locked file, so a target has one writer at a time. The system drops the lock of a process
/// that dies, which is how a later one knows that it may remove the folder.
class StagingArea {
 public:
  /// `target` is from resolved_target(), and `name` is for messages. It removes what killed writers left beside the
  /// target. Throws TransientError if the target has another writer, and Cancelled.
  StagingArea(const std::filesystem::path& target, const std::string& name, const std::stop_token& stop);
  StagingArea(const StagingArea&) = delete;
  StagingArea& operator=(const StagingArea&) = delete;
  /// Removes the folder, with all that is still in it.
  ~StagingArea();

  const std::filesystem::path& path() const { return path_; }

  static bool is_one(const std::filesystem::path& path);
  /// Removes an area whose writer is gone. False if it is still there.
  static bool remove_if_abandoned(const std::filesystem::path& path);

 private:
  std::filesystem::path path_;
  FileDescriptor lock_;
};

/// The absolute path behind all links, so that a link stays a link, even one that leads to no file yet.
std::filesystem::path resolved_target(const std::filesystem::path& path);

/// Gives `to` the mode of `from`, and its owner and group as far as that is allowed. Nothing happens without `from`.
void copy_access_rights(const std::filesystem::path& from, const std::filesystem::path& to);

/// Waits until a file's bytes, or a folder's entries, are on the disk.
void sync_to_disk(const std::filesystem::path& path);
/// The same for a new name. It never fails, since readers have the new contents already.
void sync_name(const std::filesystem::path& path);

}  // namespace dalang
