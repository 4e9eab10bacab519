// What the databases that live in one file share: waiting for their locks, and coming into being.
#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "dalang/export.h"

namespace DALANG_API dalang {

/// How long a job waits for a lock that can only be polled.
struct LockWait {
  std::chrono::milliseconds limit{0};  ///< 0 is none.
  std::stop_token stop;

  /// Repeats `attempt` until it gives true. False if the limit passes first. Throws Cancelled.
  bool until(const std::function<bool()>& attempt) const;
};

/// The absolute path without links, also where the last of them leads to no file yet.
std::filesystem::path resolved_path(const std::filesystem::path& path);

/// The right to make a database file that does not exist. It is built in a hidden folder beside its place, so that it
/// appears whole or not at all. The next claim clears away what a killed process left there.
class NewDatabaseFile {
 public:
  /// Null if the file exists, or does once another claim to it has ended. Throws SourceError, TransientError if the
  /// wait is too long, and Cancelled. `source` is the attached name.
  static std::unique_ptr<NewDatabaseFile> claim(const std::string& source, const std::filesystem::path& path,
                                                const LockWait& wait);
  NewDatabaseFile(const NewDatabaseFile&) = delete;
  NewDatabaseFile& operator=(const NewDatabaseFile&) = delete;
  ~NewDatabaseFile();

  /// Where the engine is to make the file.
  std::filesystem::path draft() const { return folder_ / "draft"; }
  /// Gives the complete draft its name. First it removes the journals with these suffixes, which a deleted database of
  /// that name may have left, and which would be applied to the new one.
  void publish(const std::vector<std::string>& journal_suffixes);

 private:
  NewDatabaseFile(std::string source, std::filesystem::path path);

  bool try_lock();
  [[noreturn]] void fail(int error) const;

  std::string source_;
  std::filesystem::path path_;
  std::filesystem::path folder_;
  int lock_ = -1;  ///< The open folder, once it is locked.
};

}  // namespace DALANG_API dalang
